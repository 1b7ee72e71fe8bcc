"""Splines through points. scipy loads on first use, since most flights never need it."""

import numpy as np

from quad_control.trajectory.curve import Curve
from quad_control.trajectory.limits import flat

MAX_SLOPE = 2.0  # at a point, over the mean slope of the slower of its two legs
MAX_BEND = 8.0  # at a point, over that mean slope divided by the leg's span


def spline(times: np.ndarray, points: np.ndarray, ends: str = "not-a-knot") -> Curve:
    """The cubic spline through `points` (n, 4); `ends` as in scipy's CubicSpline."""
    from scipy.interpolate import CubicSpline

    cubic = CubicSpline(times, points, bc_type=ends)
    return Curve(times, np.stack([points, cubic(times, 1), cubic(times, 2)], axis=1))


def tamed(curve: Curve) -> Curve:
    """`curve` with height and yaw kept between those of each leg's ends, and little swing sideways."""
    position, slope, bend = curve.states.copy().swapaxes(0, 1)
    span = np.diff(curve.times)[:, None]
    mean = np.diff(position, axis=0) / span
    # At each point, the legs before and after; an end has its one leg twice.
    legs = np.array([np.r_[0, : len(span)], np.r_[: len(span), len(span) - 1]])
    span, mean = span[legs], mean[legs]

    speed = flat(mean)
    for derivative, most in ((slope, MAX_SLOPE * speed), (bend, MAX_BEND * speed / span[..., 0])):
        derivative[:, :2] *= np.minimum(most.min(axis=0) / (flat(derivative) + 1e-30), 1.0)[:, None]

    # A quintic stays within its Bézier points, so those are kept between the leg's ends.
    low, high = np.minimum(mean[..., 2:], 0.0), np.maximum(mean[..., 2:], 0.0)
    slope[:, 2:] = np.clip(slope[:, 2:], MAX_SLOPE * low.max(axis=0), MAX_SLOPE * high.min(axis=0))
    onward = np.array([-1.0, 1.0])[:, None, None]
    bounds = onward * (20.0 * np.array([low, high]) - 8.0 * slope[:, 2:]) / span
    bend[:, 2:] = np.clip(bend[:, 2:], bounds.min(axis=0).max(axis=0), bounds.max(axis=0).min(axis=0))
    return Curve(curve.times, np.stack([position, slope, bend], axis=1))
