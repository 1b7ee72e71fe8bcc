"""Navdata, the drone's telemetry (Parrot SDK 2.0.1, navdata_common.h and config.h).

The drone's axes are forward, right, down. This file alone knows that: its values are SI and REP-103.
"""

import math
import struct
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from quad_control.core.scalar import GRAVITY
from quad_control.core.vectors import Vec3

PORT = 5554
WAKE_UP = b"\x01\x00\x00\x00"
MAGIC = 0x55667788
MAX_PACKET = 4096  # bytes
CLOCK_WRAP = 2048.0  # s

# Bits of the state word.
FLYING, FLY_ECHO, CONFIG_ACK, DEMO_MODE, BOOTSTRAP = 1 << 0, 1 << 5, 1 << 6, 1 << 10, 1 << 11
LINK_LOST, BATTERY_LOW, USER_EMERGENCY, TILTED = 1 << 13, 1 << 15, 1 << 16, 1 << 19
MOTOR_FAULT, LAND_NOW, SONAR_DEAF, CUT_OUT = 1 << 12, 1 << 14, 1 << 21, 1 << 22
WATCHDOG, EMERGENCY = 1 << 30, 1 << 31
FAULTS = {
    MOTOR_FAULT: "a motor has a fault",
    LINK_LOST: "the drone has lost the link",
    LAND_NOW: "the drone's software has a fault: land",
    BATTERY_LOW: "the battery is low",
    USER_EMERGENCY: "the motors were cut on request",
    1 << 18: "the magnetometer needs calibration",
    TILTED: "the drone tilted too far",
    1 << 20: "there is too much wind",
    SONAR_DEAF: "the sonar hears nothing",
    CUT_OUT: "a motor cut out: something hit a propeller",
    1 << 28: "the drone's control loop is late",
    1 << 29: "the drone's sensor board is late",
    WATCHDOG: "commands reach the drone late",
    EMERGENCY: "emergency: the motors are off",
}

UNFIT_TO_FLY = MOTOR_FAULT | LAND_NOW | SONAR_DEAF | CUT_OUT  # real drones in good order show none of these

# The control states on which all drones agree. Those above them are transitions, numbered in two ways.
LANDED, MOVING, HOVERING = 2, 3, 4

DEMO, TIME, RAW, PHYSICAL, PWM, ALTITUDE, DETECTION, PRESSURE, MAGNETO, WIND = (
    0,
    1,
    2,
    3,
    9,
    10,
    16,
    21,
    22,
    23,
)
CHECKSUM = 0xFFFF
# By tag, as an AR.Drone 2.0 sends them.
OPTION_SIZES = (
    *(148, 8, 52, 46, 16, 12, 88, 16, 24, 76, 56, 16, 44, 92),
    *(108, 364, 328, 8, 40, 65, 12, 18, 75, 56, 72, 32, 8),
)

_HEADER, _OPTION, _WORD = struct.Struct("<IIII"), struct.Struct("<HH"), struct.Struct("<I")
_DEGREE = math.pi / 180.0
_MILLIDEGREE, _MILLI_G = _DEGREE / 1000.0, GRAVITY / 1000.0


class Demo(NamedTuple):
    control_state: int  # the major part
    battery: int  # percent
    angles: Vec3  # roll, pitch, yaw, rad
    altitude: float  # m; 0 until the sonar sees the floor
    velocity: Vec3  # m/s, in the heading frame; z is always 0


class Imu(NamedTuple):
    acceleration: Vec3  # specific force, m/s², body frame
    rates: Vec3  # rad/s, body frame


class Navdata(NamedTuple):
    """One packet. Any option may be missing."""

    state: int
    sequence: int
    demo: Demo | None = None
    time: float | None = None  # s on the drone's clock, which wraps
    imu: Imu | None = None
    voltage: float | None = None  # V
    motors: tuple[int, ...] | None = None  # 0 to 255
    sonar: float | None = None  # m, unfiltered
    pressure: int | None = None  # Pa
    magnetometer: tuple[int, ...] | None = None  # counts, on undocumented axes
    wind_speed: float | None = None  # m/s; estimated in outdoor mode only


def _read_demo(
    state: int, battery: int, theta: float, phi: float, psi: float, mm: int, vx: float, vy: float, vz: float
) -> Demo | None:
    if not (abs(theta) + abs(phi) + abs(psi) < 1e6 and abs(vx) + abs(vy) + abs(vz) < 1e5):  # or NaN
        return None
    angles = (phi * _MILLIDEGREE, -theta * _MILLIDEGREE, -psi * _MILLIDEGREE)
    return Demo(state >> 16, battery, angles, mm / 1000.0, (vx / 1000.0, -vy / 1000.0, -vz / 1000.0))


def _write_demo(demo: Demo) -> tuple[float, ...]:
    roll, pitch, yaw = (angle / _MILLIDEGREE for angle in demo.angles)
    vx, vy, vz = (speed * 1000.0 for speed in demo.velocity)
    return (
        demo.control_state << 16,
        demo.battery,
        -pitch,
        roll,
        -yaw,
        round(demo.altitude * 1e3),
        vx,
        -vy,
        -vz,
    )


def _read_imu(ax: float, ay: float, az: float, p: float, q: float, r: float) -> Imu | None:
    if not (abs(ax) + abs(ay) + abs(az) < 1e5 and abs(p) + abs(q) + abs(r) < 1e4):  # or NaN
        return None
    return Imu((ax * _MILLI_G, -ay * _MILLI_G, -az * _MILLI_G), (p * _DEGREE, -q * _DEGREE, -r * _DEGREE))


def _write_imu(imu: Imu) -> tuple[float, ...]:
    (ax, ay, az), (p, q, r) = imu
    return (ax / _MILLI_G, -ay / _MILLI_G, -az / _MILLI_G, p / _DEGREE, -q / _DEGREE, -r / _DEGREE)


def _read_time(word: int) -> float:
    return (word >> 21) + (word & 0x1FFFFF) * 1e-6


def _write_time(time: float) -> tuple[int]:
    seconds, microseconds = divmod(round(time * 1e6), 1_000_000)
    return ((seconds << 21 | microseconds) & 0xFFFFFFFF,)


class _Codec(NamedTuple):
    field: str
    layout: struct.Struct  # from the option's tag
    read: Callable[..., Any]
    write: Callable[[Any], Iterable[float]]


_THOUSANDTHS = (lambda count: count / 1000.0, lambda value: (round(value * 1000.0),))
_ONE = (lambda value: value, lambda value: (value,))
_SEVERAL = (lambda *values: values, tuple)
_CODECS = {
    DEMO: _Codec("demo", struct.Struct("<4xII3fi3f"), _read_demo, _write_demo),
    TIME: _Codec("time", struct.Struct("<4xI"), _read_time, _write_time),
    RAW: _Codec("voltage", struct.Struct("<20xI"), *_THOUSANDTHS),
    PHYSICAL: _Codec("imu", struct.Struct("<10x6f"), _read_imu, _write_imu),
    PWM: _Codec("motors", struct.Struct("<4x4B"), *_SEVERAL),
    ALTITUDE: _Codec("sonar", struct.Struct("<16xi"), *_THOUSANDTHS),
    PRESSURE: _Codec("pressure", struct.Struct("<14xi"), *_ONE),
    MAGNETO: _Codec("magnetometer", struct.Struct("<4x3h"), *_SEVERAL),
    WIND: _Codec("wind_speed", struct.Struct("<4xf"), *_ONE),
}


def decode(packet: bytes) -> Navdata | None:
    """None unless the packet is whole and its checksum right. Unknown and short options are skipped."""
    if len(packet) < _HEADER.size:
        return None
    magic, state, sequence, _ = _HEADER.unpack_from(packet)
    if magic != MAGIC:
        return None
    fields: dict[str, Any] = {}
    offset, end = _HEADER.size, len(packet)
    while offset + 8 <= end:
        tag, size = _OPTION.unpack_from(packet, offset)
        if size < _OPTION.size or offset + size > end:
            return None
        if tag == CHECKSUM:
            intact = _WORD.unpack_from(packet, offset + 4)[0] == _checksum(packet[:offset])
            return Navdata(state, sequence, **fields) if intact else None
        codec = _CODECS.get(tag)
        if codec and size >= codec.layout.size:
            fields[codec.field] = codec.read(*codec.layout.unpack_from(packet, offset))
        offset += size
    return None


def encode(navdata: Navdata, tags: Iterable[int]) -> bytes:
    """A packet with these options at their real sizes, zero-filled where `navdata` has no value."""
    blank, known = _blank_packet(tuple(tags))
    packet = bytearray(blank)
    _HEADER.pack_into(packet, 0, MAGIC, navdata.state, navdata.sequence, 0)
    for offset, tag, codec in known:
        if (value := getattr(navdata, codec.field)) is not None:
            codec.layout.pack_into(packet, offset, *codec.write(value))
            _OPTION.pack_into(packet, offset, tag, OPTION_SIZES[tag])  # the layout's padding has erased it
    return bytes(packet) + _OPTION.pack(CHECKSUM, 8) + _WORD.pack(_checksum(packet))


@lru_cache(maxsize=8)
def _blank_packet(tags: tuple[int, ...]) -> tuple[bytes, list[tuple[int, int, _Codec]]]:
    """Empty options, and the offset, tag and codec of those that we can fill."""
    packet, known = bytes(_HEADER.size), []
    for tag in tags:
        if tag in _CODECS:
            known.append((len(packet), tag, _CODECS[tag]))
        packet += _OPTION.pack(tag, OPTION_SIZES[tag]).ljust(OPTION_SIZES[tag], b"\0")
    return packet, known


def _checksum(data: bytes | bytearray) -> int:
    return sum(data.translate(None, b"\0"))  # most bytes are zero, and dropping them is faster than adding


@lru_cache(maxsize=64)
def faults(state: int) -> tuple[str, ...]:
    return tuple(words for bit, words in FAULTS.items() if state & bit)


def airborne(navdata: Navdata) -> bool:
    """From the start of take-off to the end of landing. The flying bit alone can be set on the ground."""
    if navdata.state & EMERGENCY:
        return False
    return navdata.demo.control_state > LANDED if navdata.demo else bool(navdata.state & FLYING)
