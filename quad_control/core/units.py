"""The units that a table's header may name, each in SI units."""

import math
from collections.abc import Mapping


def _spelled(factors: Mapping[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split()}


LENGTH = _spelled(
    {
        "m metre metres meter meters": 1.0,
        "cm": 0.01,
        "mm": 0.001,
        "km": 1000.0,
        "ft feet": 0.3048,
        "in inch inches": 0.0254,
    }
)
TIME = _spelled(
    {
        "s sec secs second seconds": 1.0,
        "ms msec": 1e-3,
        "us µs usec": 1e-6,
        "ns nsec": 1e-9,
        "min": 60.0,
        "h": 3600.0,
    }
)
ANGLE = _spelled({"rad radian radians": 1.0, "deg degree degrees °": math.pi / 180.0})
SPEED = _spelled(
    {
        "m/s mps m_s ms-1": 1.0,
        "cm/s": 0.01,
        "km/h kmh kph km_h": 1 / 3.6,
        "kn kt kts knots": 1852 / 3600,
        "mph": 0.44704,
        "ft/s": 0.3048,
    }
)
UNIT_NAMES = (*SPEED, *LENGTH, *TIME, *ANGLE)
