"""The launch files' reading of a stack. Only they import this, since it needs ROS 2's `launch`."""

import atexit
import os
import shlex
import time
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown

from quad_control.core.errors import InputError
from quad_control.stack.leftovers import remove_dead_segments
from quad_control.stack.options import options_of
from quad_control.stack.resolve import ENDING, Stack, resolve

_running: list[Stack] = []  # their claims last as long as the launch does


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
        processes = [
            ExecuteProcess(
                cmd=process.command,
                name=process.name,
                additional_env=stack.environment,
                output="screen",
                # The nodes end by themselves once the vehicle is down, which takes longer than launch's 5 s.
                sigterm_timeout="5" if process.viewer else str(ENDING),
                on_exit=Shutdown(reason="the flight is over") if process.name == "recorder" else None,
            )
            for process in stack.processes
        ]
        return [*(LogInfo(msg=note) for note in stack.notes), *processes]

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
