"""The TU Delft flight in wind, as the packets that the drone would have sent."""

import math
import struct

import numpy as np

MOTORS_START, HOVERING = 7.8, 13.0  # s


def load(data):
    return [
        np.genfromtxt(data / f"ardrone/tud_wind_{name}.csv", delimiter=",", names=True)
        for name in ("navdata", "mocap")
    ]


def option(tag, size, body):
    return struct.pack("<HH", tag, size) + body.ljust(size - 4, b"\0")


def sealed(state, sequence, options=b""):
    packet = struct.pack("<IIII", 0x55667788, state, sequence, 0) + options
    return packet + struct.pack("<HHI", 0xFFFF, 8, sum(packet))


def packets(rows, turn=0.0, clock=0.0, imu=True):
    """Packed here from the SDK's layout, not by the code under test. The file's signs are REP-103."""
    for sequence, row in enumerate(rows.tolist(), 1):
        t, roll, pitch, yaw, altitude, vx, vy, _, ax, ay, az, wx, wy, wz = row[:14]
        major = 2 if t < MOTORS_START else 7 if t < HOVERING else 4
        psi = -math.remainder(yaw + turn, 360.0)
        demo = struct.pack(
            "<II3fi3f", major << 16, 80, -pitch * 1e3, roll * 1e3, psi * 1e3, int(altitude), vx, -vy, 0
        )
        seconds, microseconds = divmod(round((t + clock) * 1e6), 10**6)
        options = option(0, 148, demo) + option(1, 8, struct.pack("<I", seconds % 2048 << 21 | microseconds))
        if imu:
            rates = map(math.degrees, (wx, -wy, -wz))
            options += option(3, 46, struct.pack("<6x6f", ax * 1e3, -ay * 1e3, -az * 1e3, *rates))
        yield sealed(0x21 * (major != 2), sequence, options)


def truth(mocap, times):
    """Positions from the take-off point, along the nose's first heading."""
    start = mocap[mocap["t_s"] < MOTORS_START][-1]
    x, y, z = (np.interp(times, mocap["t_s"], mocap[axis]) - start[axis] for axis in ("x_m", "y_m", "z_m"))
    flat = (x + 1j * y) * np.exp(-1j * math.radians(start["yaw_deg"]))
    return np.column_stack([flat.real, flat.imag, z])


def with_turn(rows, places, degrees):
    """The same flight with a turn on the spot at 12.5 s, where the drone is all but still."""
    rows, times = rows.copy(), rows["t_s"]
    rows["rotZ_deg"] += np.interp(times, (12.2, 12.8), (0, degrees))
    rows["wz_rad_s"] += ((times > 12.2) & (times < 12.8)) * math.radians(degrees) / 0.6
    flat, later = places[:, 0] + 1j * places[:, 1], times > 12.5
    pivot = flat[later][0]
    flat[later] = pivot + (flat[later] - pivot) * np.exp(1j * math.radians(degrees))
    return rows, np.column_stack([flat.real, flat.imag, places[:, 2]])
