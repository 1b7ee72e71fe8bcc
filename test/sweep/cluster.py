"""A dask scheduler and its workers, as separate processes on loopback."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress

from flying import environment, until

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, workers=2):
    """Its address, and the workers' processes."""
    file, started = folder / "scheduler.json", []

    def start(*words):
        command = [*DASK, *words, *LOOPBACK, "--scheduler-file", str(file)]
        started.append(subprocess.Popen(command, env=environment(), cwd=folder, stderr=subprocess.DEVNULL))

    def address():
        with suppress(OSError, ValueError):
            return json.loads(file.read_text())["address"]

    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", str(folder))
        from distributed import Client

        with Client(until(address, "the scheduler"), set_as_default=False) as client:
            until(lambda: len(client.nthreads()) == workers, "the workers")
        yield address(), started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def jobs_done(folder):
    with suppress(OSError):
        return max((folder / "journal.jsonl").read_bytes().count(b"\n") - 1, 0)
    return 0
