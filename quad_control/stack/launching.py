"""The launch files' reading of a stack. Only they import this, since it needs ROS 2's `launch`."""

import atexit
import os
import shlex
import signal
import time
from contextlib import suppress
from functools import partial
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown

from quad_control.core.errors import InputError
from quad_control.report.summary import succeeded, summary_text
from quad_control.stack import running
from quad_control.stack.leftovers import remove_dead_segments
from quad_control.stack.options import options_of
from quad_control.stack.resolve import ENDING, Stack, resolve

_running: list[Stack] = []  # their claims last as long as the launch does


class Ending:
    """What `quad` does as its nodes end, for `launch`'s exit events."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.nodes: dict[str, Any] = {}  # launch's action for each
        self._statuses: dict[str, int] = {}
        self._failed = ""
        self._shut_down = self._told_to_end = False

    def on_exit(self, name: str, event: Any, context: Any) -> list[Any]:
        host = self._stack.session.host
        self._statuses[name] = event.returncode
        self._told_to_end |= context.is_shutdown and not self._shut_down
        if event.returncode and not self._failed and (name == host or host not in self._statuses):
            self._failed = name
            if name != host and (details := self.nodes[host].process_details):
                with suppress(ProcessLookupError, KeyError):
                    os.kill(details["pid"], signal.SIGUSR1)
        actions = []
        over = host in self._statuses and (self._failed or "recorder" in self._statuses)
        if over and not (self._shut_down or context.is_shutdown):
            self._shut_down = True
            actions.append(Shutdown(reason="the flight is over"))
        if len(self._statuses) == len(self.nodes):
            actions.append(OpaqueFunction(function=self._conclude))
        return actions

    def _conclude(self, context: Any) -> None:
        rescue = running.rescue_drone(self._stack, self._statuses[self._stack.session.host])
        result = running.result_of(self._stack, self._failed, self._told_to_end, rescue)
        if not succeeded(result):
            # An exception is the one way to give `ros2 launch` an exit status.
            raise RuntimeError(summary_text(result).splitlines()[0])


def describe(file: str, task: str, **defaults: str) -> LaunchDescription:
    """An argument for each flag of `quad TASK`. A repeatable one takes words separated by spaces."""
    options = options_of(task)

    def start(context: Any) -> list[Any]:
        texts = {name: context.launch_configurations[name] for name in options}
        typed = [f"{name}:={text}" for name, text in texts.items() if text != defaults.get(name, "")]
        try:
            given = {name: _words(text) if options[name].repeatable else text for name, text in texts.items()}
            stack = resolve(
                task, given, shlex.join(["ros2", "launch", "quad_control", file, *typed]), launched=True
            )
        except InputError as error:
            # `launch` reports a ValueError with a traceback.
            raise RuntimeError(str(error)) from None
        _running.append(stack)
        atexit.register(remove_dead_segments, since=time.time())
        ending = Ending(stack)
        processes = {
            process.name: ExecuteProcess(
                cmd=process.command,
                name=process.name,
                additional_env=stack.environment,
                output="screen",
                # The nodes end by themselves once the vehicle is down, which takes longer than launch's 5 s.
                sigterm_timeout="5" if process.viewer else str(ENDING),
                on_exit=None if process.viewer else partial(ending.on_exit, process.name),
            )
            for process in stack.processes
        }
        ending.nodes = {name: processes[name] for name in stack.session.nodes}
        return [*(LogInfo(msg=note) for note in stack.notes), *processes.values()]

    arguments = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=option.help)
        for name, option in options.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _words(text: str) -> list[str]:
    try:
        return [text] if os.path.exists(text) else shlex.split(text)
    except ValueError as error:
        raise InputError(f"{text}: {error}") from None
