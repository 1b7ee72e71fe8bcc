"""`quad teleop`: fly the running stack from the keyboard."""

import os
import select
import sys
import termios
import time
import tty
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from quad_control.cli.common import add_namespace, need_ros
from quad_control.core import output
from quad_control.core.errors import InputError

if TYPE_CHECKING:
    from quad_control.nodes.remote import Remote

HELP = """\
w/s forward, back    a/d left, right    r/f up, down    q/e turn    space hover
t take off    l land    h hand back    X twice: cut the motors    Ctrl-C leave it hovering
R reset: clear an emergency    F flat trim"""
STICKS = {
    key: (axis, sign)
    for axis, keys in enumerate(("ws", "ad", "rf", "qe"))
    for key, sign in zip(keys, (1, -1), strict=True)
}
TOPICS = {"t": "ardrone/takeoff", "l": "ardrone/land", "h": "teleop/release"}
SERVICES = {"R": ("ardrone/clear_emergency", "reset"), "F": ("ardrone/flat_trim", "flat trim")}
ANSWER = 3.0  # s for a service to reply
PRESS = 0.3  # s that a key counts as held: a terminal does not report its release
TWICE = 0.6  # s between the two presses that cut the motors


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stick",
        type=float,
        default=0.5,
        metavar="SHARE",
        help="how far a key moves a stick; 0.5 by default",
    )
    add_namespace(parser)
    parser.epilog = HELP


def run(arguments: Namespace) -> int:
    if not 0 < arguments.stick <= 1:
        raise InputError("--stick must be above 0 and at most 1")
    if not sys.stdin.isatty():
        raise InputError("quad teleop needs a terminal")
    need_ros()
    from quad_control.nodes.remote import connected

    output.never_block()  # or a stalled screen would stall the keys
    with connected(arguments.namespace) as remote:
        for service in ("ardrone/cut_motors", *(service for service, _ in SERVICES.values())):
            remote.client(service)  # now, so that it is matched by the time that its key is pressed
        remote.watch()
        terminal = termios.tcgetattr(sys.stdin)
        try:
            _take_keyboard()
            print(HELP, flush=True)
            _pilot(remote, arguments.stick)
        except KeyboardInterrupt:
            print()
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, terminal)
    return 0


def _take_keyboard() -> None:
    """Keys come one by one, and Ctrl-S, a slip away from `s`, does not freeze the screen."""
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    mode = termios.tcgetattr(sys.stdin)
    mode[tty.IFLAG] &= ~termios.IXON
    termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)


def _show(text: str) -> None:
    print(f"\r{text}\x1b[K", flush=True)


def _show_replies(asked: dict[str, tuple[Any, float]]) -> None:
    for what, (reply, when) in list(asked.items()):
        if reply.done():
            _show(f"{what} sent" if reply.result().success else f"no {what}: {reply.result().message}")
        elif time.monotonic() - when > ANSWER:
            _show(f"{what}: the stack has not answered")
        else:
            continue
        del asked[what]


def _pilot(remote: "Remote", deflection: float) -> None:
    pressed: dict[int, tuple[int, float]] = {}  # by axis: the direction, and when
    asked: dict[str, tuple[Any, float]] = {}  # by what was asked: the reply to come, and when
    steering, cut_at = False, -TWICE
    while not (remote.status and remote.status.ended):
        now = time.monotonic()
        keys = (
            os.read(sys.stdin.fileno(), 64).decode(errors="ignore")
            if select.select([sys.stdin], [], [], 0)[0]
            else ""
        )
        for key in "" if "\x1b" in keys else keys:  # an arrow key's last letter is not a letter typed
            if key in STICKS:
                pressed[STICKS[key][0]], steering = (STICKS[key][1], now), True
            elif key == " ":
                pressed, steering = {}, True
            elif key in TOPICS:
                pressed, steering = {}, False
                remote.send(TOPICS[key])
            elif key in SERVICES:
                service, what = SERVICES[key]
                asked[what] = (remote.call(service), now)
            elif key == "X":
                if now - cut_at < TWICE and (refusal := remote.trigger("ardrone/cut_motors")):
                    _show(refusal)
                cut_at = now
        pressed = {axis: press for axis, press in pressed.items() if now - press[1] < PRESS}
        if steering:
            x, y, z, yaw = (deflection * pressed[axis][0] if axis in pressed else 0.0 for axis in range(4))
            remote.send_sticks((x, y, z, yaw))
        remote.wait(lambda: False, 0.03)
        _show_replies(asked)
        if status := remote.status:
            place = "  ".join(
                f"{name} {value:6.2f}"
                for name, value in zip(("x", "y", "z", "yaw"), status.pose, strict=True)
            )
            print(
                f"\r{status.state:<11}{status.authority:<11}{place}  {status.reason}\x1b[K",
                end="",
                flush=True,
            )
    print()
