"""Moves planned in flight, from whatever the reference is doing now."""

from collections.abc import Sequence

import numpy as np

from quad_control.core.vectors import Vec4
from quad_control.trajectory.curve import Curve, joined
from quad_control.trajectory.knots import Knot
from quad_control.trajectory.leg import leg
from quad_control.trajectory.limits import Limits
from quad_control.trajectory.waypoints import thinned, through


def move(start: Knot, goals: Sequence[Vec4], limits: Limits) -> Curve:
    """Through each goal, turning the short way, to rest on the last. With several, it brakes first.

    Raises InputError for goals with more corners than `waypoints.MAX_STOPS`.
    """
    points = np.array([start.position, *goals], dtype=float)
    points[:, 3] = np.unwrap(points[:, 3])
    if len(goals) == 1:
        return leg(np.array(start, dtype=float), points[1], limits)
    braking = stop(start, limits)
    points[0] = braking.states[-1, 0]
    return joined([braking, through(thinned(points)[0], limits)])


def stop(start: Knot, limits: Limits) -> Curve:
    """To rest, as soon as the limits allow."""
    return leg(np.array(start, dtype=float), None, limits)
