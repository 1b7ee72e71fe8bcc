"""How far a PID loop is from instability."""

import math
from typing import NamedTuple

import numpy as np

from quad_control.control.pid import AxisGains

FREQUENCIES = np.geomspace(0.02, 150.0, 360)  # rad/s
# The command per velocity, for a unit of each of kp, ki and kd.
TERMS = (1j * FREQUENCIES) ** np.array([[-1], [-2], [0]])


class Margins(NamedTuple):
    stable: bool
    sensitivity: float  # the peak of |1 / (1 + L)|
    gain: float  # the least factor, up or down, that would take it to the edge
    phase: float  # degrees


def peak_sensitivity(gains: AxisGains, plant: np.ndarray) -> tuple[float, np.ndarray]:
    """The peak's logarithm, and its derivatives by kp, ki and kd. `plant` is command to velocity."""
    distance = 1.0 + plant * np.dot(gains[:3], TERMS)
    at = int(np.argmin(np.abs(distance)))
    return -math.log(abs(distance[at])), -(plant[at] * TERMS[:, at] / distance[at]).real


def margins(gains: AxisGains, plant: np.ndarray) -> Margins:
    loop = plant * np.dot(gains[:3], TERMS)
    # Nyquist: s² (1 + L) starts out positive, and must turn by half a circle and no more.
    turned = np.unwrap(np.angle(-1.0 - loop))[-1]
    stable = bool(gains.kp > 0 and abs(turned - np.pi) < np.pi)
    factors = np.abs([z for z in _crossings(loop, loop.imag) if z.real < 0])
    angles = np.abs(np.angle(-_crossings(loop, np.abs(loop) - 1.0), deg=True))
    return Margins(
        stable,
        math.exp(peak_sensitivity(gains, plant)[0]),
        float(np.min(np.maximum(factors, 1 / factors), initial=100.0)),
        float(np.min(angles, initial=180.0)),
    )


def _crossings(loop: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The values of `loop` where `level` passes zero."""
    at = np.flatnonzero(level[:-1] * level[1:] < 0)
    return loop[at] + (loop[at + 1] - loop[at]) * level[at] / (level[at] - level[at + 1])
