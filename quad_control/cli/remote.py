"""`quad takeoff`, `quad land` and `quad goto`. Each waits until the vehicle has done it."""

import math
import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from quad_control.cli.common import add_namespace, add_ports, need_ros, tell
from quad_control.core.errors import InputError

if TYPE_CHECKING:
    from quad_control.nodes.remote import Remote

PATIENCE = 90.0  # s for a take-off or a landing
REPEATING = 2.0  # s


def add_arguments(parser: ArgumentParser) -> None:
    task = parser.get_default("task")
    if task == "goto":
        for axis in "xyz":
            parser.add_argument(axis, type=float, metavar=axis.upper(), help="m, in odom")
        parser.add_argument(
            "yaw",
            type=float,
            metavar="YAW",
            nargs="?",
            default=math.nan,
            help="rad; by default the present heading",
        )
    if task == "land":
        parser.add_argument(
            "--ip", metavar="ADDRESS", help="land the drone at this address, with no stack running"
        )
        add_ports(parser, "its UDP ports")
    add_namespace(parser)


def run(arguments: Namespace) -> int:
    if getattr(arguments, "ip", None):
        return _land_directly(arguments)
    need_ros()
    from quad_control.nodes.remote import connected

    with connected(arguments.namespace) as remote:
        remote.watch()
        if arguments.task == "goto":
            failure = _goto(remote, (arguments.x, arguments.y, arguments.z, arguments.yaw))
        else:
            failure = _takeoff(remote) if arguments.task == "takeoff" else _land(remote)
    return _report(failure, {"takeoff": "flying", "land": "landed", "goto": "arrived"}[arguments.task])


def _report(failure: str, success: str) -> int:
    if failure:
        tell(f"quad: {failure}")
        return 1
    print(success)
    return 0


def _said(remote: "Remote", start: str) -> str:
    return next((notice.text for notice in remote.notices if notice.text.startswith(start)), "")


def _state(remote: "Remote") -> str:
    return str(remote.status.state) if remote.status else ""


def _takeoff(remote: "Remote") -> str:
    def ask() -> None:
        if _state(remote) in ("landed", "emergency"):
            remote.send("ardrone/takeoff")

    remote.wait(
        lambda: _state(remote) in ("flying", "landing") or _said(remote, "no take-off"), PATIENCE, ask
    )
    return (
        ""
        if _state(remote) == "flying"
        else _said(remote, "no take-off") or f"the vehicle is {_state(remote)}"
    )


def _land(remote: "Remote") -> str:
    def ask() -> None:
        remote.send("ardrone/land")

    # On the ground this calls off a take-off that is waiting. Nothing confirms that, so it is repeated.
    remote.wait(lambda: bool(remote.status and remote.status.ended), REPEATING, ask)
    down = remote.wait(lambda: _state(remote) in ("landed", "emergency"), PATIENCE, ask)
    return "" if down else f"the vehicle is still {_state(remote)}"


def _goto(remote: "Remote", goal: tuple[float, float, float, float]) -> str:
    if not all(map(math.isfinite, goal[:3])) or math.isinf(goal[3]):
        raise InputError("a goal needs finite numbers")
    for _ in range(3):
        remote.send_goal(goal)
        if remote.wait(lambda: _said(remote, "goal"), 3.0):
            break
    answer = next((notice for notice in remote.notices if notice.text.startswith("goal")), None)
    if answer is None:
        return "the mission does not answer"
    if answer.text.startswith("goal refused"):
        raise InputError(answer.text)
    since = answer.stamp + 500_000_000  # the goal takes effect within half a second

    def over() -> bool:
        progress = remote.progress
        return bool(
            progress
            and progress.stamp > since
            and progress.phase not in ("following", "taking_off", "transit")
        )

    last = None
    while not remote.wait(over, 10.0):
        if last == (last := remote.progress):
            return "the stack has fallen silent"
    phase = remote.progress.phase if remote.progress else ""
    return "" if phase == "holding" else f"the mission is {phase}, short of the goal"


def _land_directly(arguments: Namespace) -> int:
    from quad_control.ardrone.link import Link
    from quad_control.stack import registry

    at_port, navdata_port = arguments.ports
    if not (claim := registry.hold_drone(arguments.ip, at_port)):
        # Two clients would contend for the drone, and the bridge would win.
        return run(Namespace(task="land", namespace=arguments.namespace))
    with claim, Link(arguments.ip, at_port, navdata_port) as link:
        link.land()
        began = time.monotonic()
        while time.monotonic() - began < (PATIENCE if link.status().battery is not None else 5.0):
            status = link.status()
            if status.battery is not None and status.phase in ("landed", "emergency"):
                return _report("", "landed")
            time.sleep(0.05)
        why = link.status().problem or "it is still landing"
        return _report(f"told {arguments.ip} to land, but it has not confirmed: {why}", "")
