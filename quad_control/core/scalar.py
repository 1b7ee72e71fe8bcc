"""Scalar maths for kernels. The polynomials agree with the C library to about 1e-12."""

import math

import numpy as np

from quad_control.core.kernel import kernel, stands_for

GRAVITY = 9.81  # m/s², as in the first paper and in RotorPy
TAU = 2.0 * math.pi


@kernel
def clip(value: float, low: float, high: float) -> float:
    """NaN passes through, so that a diverged flight is still seen."""
    return low if value < low else high if value > high else value


@kernel
def wrap(angle: float) -> float:
    """The same angle in [-pi, pi)."""
    return angle - TAU * floor(angle * (1.0 / TAU) + 0.5)


@stands_for(lambda value: value // 1.0)
def floor(value: float) -> float:
    return np.floor(value)


@kernel
def blend(rate: float, dt: float) -> float:
    """The share of the gap that a first-order lag of `rate` (1/s) closes in `dt`."""
    return 1.0 - decay(rate * dt)


@stands_for(lambda x: math.exp(-x))
def decay(x: float) -> float:
    """exp(-x) for x >= 0: the series on x / 128, squared seven times."""
    r = (40.0 if x > 40.0 else x) * (-1.0 / 128.0)
    y = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320)))
    y = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * y))))
    y = y * y
    y = y * y
    y = y * y
    y = y * y
    y = y * y
    y = y * y
    return y * y


@stands_for(math.atan2)
def atan2(y: float, x: float) -> float:
    """The series on an argument that symmetry has brought within tan(pi / 8)."""
    steep = abs(y) > abs(x)
    small = abs(x) if steep else abs(y)
    large = abs(y) if steep else abs(x)
    shifted = small > 0.41421356237309503 * large
    t = (small - large if shifted else small) / ((small + large if shifted else large) + 1e-300)
    s = t * t
    p = -1 / 15 + s * (1 / 17 + s * (-1 / 19 + s * (1 / 21 + s * (-1 / 23 + s * (1 / 25 - s * (1 / 31))))))
    p = 1.0 + s * (-1 / 3 + s * (1 / 5 + s * (-1 / 7 + s * (1 / 9 + s * (-1 / 11 + s * (1 / 13 + s * p))))))
    angle = t * p + (math.pi / 4 if shifted else 0.0)
    angle = math.pi / 2 - angle if steep else angle
    angle = math.pi - angle if x < 0.0 else angle
    return math.copysign(angle, y)


@stands_for(lambda angle: (math.sin(angle), math.cos(angle)))
def sincos(angle: float) -> tuple[float, float]:
    """The series on a quarter of the angle, doubled twice."""
    x = 0.25 * wrap(angle)
    s = x * x
    sin = 1 / 362880 + s * (-1 / 39916800 + s * (1 / 6227020800))
    sin = x * (1.0 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * sin))))
    cos = 1 / 40320 + s * (-1 / 3628800 + s * (1 / 479001600 - s * (1 / 87178291200)))
    cos = 1.0 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * cos)))
    sin, cos = 2.0 * sin * cos, cos * cos - sin * sin
    return 2.0 * sin * cos, cos * cos - sin * sin
