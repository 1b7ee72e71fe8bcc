"""AT commands, the text that a client sends to the drone (Parrot SDK 2.0.1, at_msgs.h)."""

import math
import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

from quad_control.core.scalar import clip
from quad_control.core.vectors import ZERO4, Vec4

PORT = 5556
MAX_DATAGRAM = 1024  # bytes; the drone discards a longer one whole
REF_BASE = 0x11540000  # trim and pad fields at their neutral values (ardrone_input.c)
FLY_BIT = 1 << 9  # a level: without it, a REF means land
EMERGENCY_BIT = 1 << 8  # a button: each rising edge toggles the emergency state
USE_TILT = 1  # PCMD flag; without it the drone brakes and holds its position

_FLOAT, _INT = struct.Struct("<f"), struct.Struct("<i")
_ARGUMENT = r'-?\d{1,10}|"[^"]*"'
_LINE = re.compile(rf"AT\*([A-Z_]+)=(\d{{1,10}})((?:,(?:{_ARGUMENT}))*),?")


class Command(NamedTuple):
    name: str
    arguments: tuple[int | str, ...] = ()


HOVER = Command("PCMD", (0, 0, 0, 0, 0))
FLAT_TRIM = Command("FTRIM")
REPORT_CONFIG = Command("CTRL", (4, 0))
CLEAR_ACK = Command("CTRL", (5, 0))
CLEAR_WATCHDOG = Command("COMWDG")


def ref(fly: bool, emergency: bool = False) -> Command:
    return Command("REF", (REF_BASE | FLY_BIT * fly | EMERGENCY_BIT * emergency,))


def config(key: str, value: str) -> Command:
    return Command("CONFIG", (key, value))


def config_ids(session: str, profile: str, application: str) -> Command:
    return Command("CONFIG_IDS", (session, profile, application))


def in_range(sticks: Vec4) -> Vec4 | None:
    """`sticks` clipped to [-1, 1], or None if any is not finite."""
    if not all(map(math.isfinite, sticks)):
        return None
    x, y, z, yaw = (clip(value, -1.0, 1.0) for value in sticks)
    return (x, y, z, yaw)


def pcmd(sticks: Vec4 | None) -> Command:
    """Forward, left, up and anticlockwise shares of the limits. None, or a non-finite value, is hover."""
    sticks = sticks and in_range(sticks)
    if sticks is None:
        return HOVER
    x, y, z, yaw = sticks
    return Command("PCMD", (USE_TILT, *map(_bits, (-y, -x, z, -yaw))))


def sticks_of(command: Command) -> tuple[Vec4, bool]:
    """The inverse of `pcmd`, for the emulator: the sticks, and whether to hold position."""
    flags, *bits = (int(argument) for argument in command.arguments[:5])
    roll, pitch, gaz, yaw = (_FLOAT.unpack((word & 0xFFFFFFFF).to_bytes(4, "little"))[0] for word in bits)
    return in_range((-pitch, -roll, gaz, -yaw)) or ZERO4, not flags & USE_TILT


def _bits(value: float) -> int:
    """A float32's bit pattern as a signed integer; -0.0 is sent as 0."""
    bits: int = _INT.unpack(_FLOAT.pack(value))[0]
    return 0 if bits == -(2**31) else bits


def encode(commands: Iterable[Command], first: int) -> bytes:
    """One datagram, with its commands numbered from `first`."""
    lines = []
    for number, (name, arguments) in enumerate(commands, first):
        tail = "".join(f',"{word}"' if isinstance(word, str) else f",{word}" for word in arguments)
        lines.append(f"AT*{name}={number}{tail}\r")
    return "".join(lines).encode("ascii")


def parse(datagram: bytes) -> list[tuple[int, Command]]:
    """The well-formed commands of a datagram, with their numbers. Like the drone, it skips the rest."""
    if len(datagram) > MAX_DATAGRAM:
        return []
    commands = []
    for line in datagram.decode("ascii", "replace").split("\r")[:-1]:
        if match := _LINE.fullmatch(line.strip()):
            name, number, tail = match.groups()
            words = re.findall(_ARGUMENT, tail)
            arguments = tuple(word[1:-1] if word[0] == '"' else int(word) for word in words)
            commands.append((int(number), Command(name, arguments)))
    return commands
