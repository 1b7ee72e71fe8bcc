"""The first paper's adaptive elements (equations 37 to 42): gains that depend on the errors."""

from typing import Annotated, NamedTuple

from quad_control.core.kernel import kernel
from quad_control.core.parameters import Spec
from quad_control.core.scalar import decay
from quad_control.core.vectors import Vec3

BASES = 5  # normalised Gaussians for each gain and axis, one spacing wide
# The distance between their centres: they cover ±1 m, ±1 m/s, ±0.5 rad and ±1 rad/s.
SPACING_KP, SPACING_KD, SPACING_K1, SPACING_K2 = 0.5, 0.5, 0.25, 0.5
NEAR, FAR = decay(0.5), decay(2.0)

Weights = Annotated[
    tuple[float, ...],
    Spec("Added to this gain: five weights for each of three axes", "", -1e3, 1e3, length=3 * BASES),
]


class Schedule(NamedTuple):
    kp: Weights = (0.0,) * 3 * BASES  # over the position error
    kd: Weights = (0.0,) * 3 * BASES  # the velocity error
    k1: Weights = (0.0,) * 3 * BASES  # the attitude error
    k2: Weights = (0.0,) * 3 * BASES  # the body rates


@kernel
def bases(u: float) -> tuple[float, float, float, float, float]:
    """Equations 26 and 27 at `u` spacings from the middle centre.

    Neighbouring Gaussians differ by a factor exp(u), so one exponential serves all five.
    """
    r = decay(abs(u))
    a, b, c, d, e = FAR, NEAR * r, r * r, NEAR * r * r * r, FAR * r * r * r * r
    share, right = 1.0 / (a + b + c + d + e), u > 0.0
    return (
        (e if right else a) * share,
        (d if right else b) * share,
        c * share,
        (b if right else d) * share,
        (a if right else e) * share,
    )


@kernel
def _one(gain: float, weights: tuple[float, ...], u: float) -> float:
    a, b, c, d, e = bases(u)
    return max(gain + a * weights[0] + b * weights[1] + c * weights[2] + d * weights[3] + e * weights[4], 0.0)


@kernel
def scheduled(gains: Vec3, weights: tuple[float, ...], state: Vec3, spacing: float) -> Vec3:
    """Three axes' gains with their adaptive elements, floored at zero."""
    return (
        _one(gains[0], weights[0:5], state[0] / spacing),
        _one(gains[1], weights[5:10], state[1] / spacing),
        _one(gains[2], weights[10:15], state[2] / spacing),
    )
