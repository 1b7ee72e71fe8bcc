"""Checks on a reference that rest on its positions alone, not on the planner's own measures."""

import numpy as np

from quad_control.trajectory.limits import Limits

BRISK = Limits(4.0, 6.0, 0.6, 2.0, 4.0, 30.0, 3.0, 8.0)
GENTLE = Limits(1.5, 1.45, 0.6, 0.5, 1.0, 6.0, 1.2, 4.0)


def positions(curve, step=0.01):
    return curve.sample(np.arange(0.0, curve.duration + step, step))[:, 0]


def shares(curve, limits, step=0.01):
    """The largest share of each limit that is used, by finite differences."""
    path = positions(curve, step)
    velocity, acceleration, jerk = (np.diff(path, n, axis=0) / step**n for n in (1, 2, 3))
    thrust = acceleration + limits.drag * (velocity[1:] + velocity[:-1]) / 2
    used = {
        "speed": np.hypot(*velocity.T[:2]),
        "acceleration": np.hypot(*thrust.T[:2]),
        "climb": velocity[:, 2],
        "vertical_acceleration": acceleration[:, 2],
        "jerk": np.maximum(np.hypot(*jerk.T[:2]), np.abs(jerk[:, 2])),
        "yaw_rate": velocity[:, 3],
        "yaw_acceleration": acceleration[:, 3],
    }
    return {name: np.abs(values).max() / getattr(limits, name) for name, values in used.items()}


def assert_flyable(curve, limits):
    used = shares(curve, limits)
    assert max(used.values()) < 1.02, used
    assert np.abs(curve.sample([0.0, curve.duration])[:, 1:]).max() < 1e-6


def misses(curve, points):
    """How near the curve comes to each point."""
    path = positions(curve, 0.002)[:, :3]
    return np.array([np.linalg.norm(path - point[:3], axis=1).min() for point in np.array(points)])
