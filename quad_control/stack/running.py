"""Running a stack's processes without `ros2 launch`: for `quad`, and for Python callers."""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from quad_control.core.errors import InputError
from quad_control.stack.choices import Options
from quad_control.stack.folder import LOG, RESULT
from quad_control.stack.resolve import ENDING, Stack, resolve

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
BAD_INPUT = 2  # a node's exit status when it refuses to start


def fly(task: str, options: Options) -> dict[str, Any]:
    """Run a whole stack quietly, and return what `quad TASK --json` prints.

    fly("fly", {"trajectory": "circle", "wind": "gusts", "set": ["wind.speed=5"], "out": "run"})
    """
    return run(resolve(task, options), quiet=True)


def run(stack: Stack, *, quiet: bool = False) -> dict[str, Any]:
    """Until every node has ended. A signal to this process lands the vehicle first."""
    began, folder = time.monotonic(), Path(stack.session.out)
    started: dict[str, subprocess.Popen[bytes]] = {}
    nodes = [process.name for process in stack.processes if not process.viewer]

    def tell_all(*_: object) -> None:
        for name in nodes:
            if name in started:
                started[name].terminate()

    with _signals_call(tell_all):
        try:
            for name, command, viewer in stack.processes:
                # Sessions of their own keep the terminal's signals from them; they still end with this process.
                started[name] = subprocess.Popen(
                    command,
                    env=os.environ | stack.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL if viewer or quiet else None,
                    start_new_session=True,
                )
            first_gone = _wait({name: started[name] for name in nodes}, stack.session.host, tell_all)
        finally:
            tell_all()
            _clear_away(started, nodes)
            for claim in stack.claims:
                claim.close()
    refused = [name for name in nodes if started[name].returncode == BAD_INPUT]
    if refused:
        raise InputError(f"the {refused[0]} node refused to start")
    return _result(folder, first_gone) | {"wall_s": time.monotonic() - began}


def _wait(nodes: dict[str, subprocess.Popen[bytes]], host: str, tell_all: Any) -> str:
    """The name of the node that ended first. While the plant lives, it deals with the others' deaths."""
    gone: list[str] = []
    while nodes[host].poll() is None:
        gone += [name for name, process in nodes.items() if name not in gone and process.poll() is not None]
        if any(nodes[name].returncode == BAD_INPUT for name in gone):
            tell_all()
        time.sleep(0.02)
    if nodes[host].returncode:
        tell_all()
    nodes["recorder"].wait()
    return gone[0] if gone else host


def _clear_away(started: dict[str, subprocess.Popen[bytes]], nodes: list[str]) -> None:
    for name, process in started.items():
        if name in nodes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(ENDING if name in ("plant", "recorder") else 3.0)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _result(folder: Path, first_gone: str) -> dict[str, Any]:
    with suppress(OSError):
        return json.loads((folder / RESULT).read_text())
    from quad_control.logs.reader import read_log
    from quad_control.report.flight import Flight

    result: dict[str, Any] = dict.fromkeys(
        ("rms_error_m", "max_error_m", "error_against", "time_scale", "flight_s", "log", "report")
    )
    with suppress(InputError):
        result |= Flight(read_log(folder / LOG)).summary() | {"log": str(folder / LOG)}
    if first_gone == "recorder":
        return result | {"outcome": "recorder_lost", "detail": "the recorder ended early"}
    return result | {"outcome": "log_failed", "detail": f"the result could not be written to {folder}"}


@contextmanager
def _signals_call(handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.signal(number, handler) for number in SIGNALS}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
