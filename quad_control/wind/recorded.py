"""Wind from a table of measurements."""

import math
from pathlib import Path

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.table import TIME_NAMES, Table
from quad_control.core.table_file import read_table
from quad_control.core.units import ANGLE, SPEED

MAX_SPEED = 100.0  # m/s
_ROLES = {
    **dict.fromkeys(TIME_NAMES, "t"),
    **{
        prefix + name: axis
        for axis, component in zip("xyz", "uvw", strict=True)
        for name in (axis, component, f"v{axis}", f"w{axis}", f"vel{axis}", f"velocity{axis}", f"speed{axis}")
        for prefix in ("", "wind")
    },
    **dict.fromkeys(("speed", "windspeed"), "speed"),
    **dict.fromkeys(("direction", "dir", "winddirection", "winddir"), "direction"),
}


def read_wind(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Rising times (n,) from 0, and the air's velocity (n, 3) in m/s.

    The columns are `t` with `x, y[, z]`, or with `speed, direction[, z]`, where the direction is
    in degrees anticlockwise from x, and is the one that the air moves towards.
    """
    table = read_table(path, _ROLES)
    pair = next(
        (pair for pair in (("x", "y"), ("speed", "direction")) if all(r in table for r in pair)), None
    )
    if pair is None or "t" not in table:
        raise InputError(f"{path}: needs a header with the columns t,x,y[,z] or t,speed,direction")
    roles = [*pair, "z"] if "z" in table else list(pair)
    values = table.numbers("t", *roles)
    times = table.elapsed(values[:, 0])
    table.require(np.diff(times, prepend=-1.0) > 0.0, "the time repeats")

    wind = np.zeros((len(times), 3))
    wind[:, : len(roles)] = values[:, 1:] * [_factor(table, role) for role in roles]
    if "speed" in pair:
        speed, direction = wind[:, 0].copy(), wind[:, 1].copy()
        table.require(speed >= 0.0, "the speed is negative")
        wind[:, 0], wind[:, 1] = speed * np.cos(direction), speed * np.sin(direction)
    table.require(np.abs(wind).max(axis=1) <= MAX_SPEED, f"the wind is above the limit of {MAX_SPEED:g} m/s")
    return times, wind


def _factor(table: Table, role: str) -> float:
    return table.factor(role, ANGLE, math.pi / 180.0) if role == "direction" else table.factor(role, SPEED)
