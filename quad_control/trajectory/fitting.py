"""From a file's route to a smooth curve above the ground, which may still be too fast."""

import numpy as np

from quad_control.trajectory.curve import Curve, hold
from quad_control.trajectory.limits import Limits
from quad_control.trajectory.shapes import HOVER
from quad_control.trajectory.smoothing import smoothed
from quad_control.trajectory.source import UNDERGROUND, Formula, Route, is_sampled
from quad_control.trajectory.waypoints import on_time, thinned, through

FLOOR = 0.2  # m; lower points are raised to it, or to the lowest safe height where that is more
ON_THE_GROUND = 0.01  # m
VISIT = 5.0  # s spent at a lone point


def fitted(route: Route, limits: Limits, lowest_height: float) -> tuple[Curve, list[str]]:
    """The curve, and a note on each way in which it departs from the route."""
    points, notes = _airborne(route, max(FLOOR, lowest_height))
    times = route.times
    if times is None or times[-1] == 0.0:
        if route.dwells is not None and route.dwells.any():
            return through(points, limits, route.dwells), notes
        if not np.ptp(points, axis=0).any():
            return hold(points[0], VISIT), notes
        kept, close = thinned(points)
        if len(kept) < len(points):
            notes.append(
                f"smoothed: averaged points under {close:.2g} m apart, leaving {len(kept)} of {len(points)}"
            )
        return through(kept, limits), notes
    if isinstance(route, Formula) or is_sampled(times):
        curve, more = smoothed(Route(route.kind, points, times), limits)
        return curve, notes + more
    times, first = np.unique(times, return_index=True)
    return on_time(times, points[first]), notes


def _airborne(route: Route, floor: float) -> tuple[np.ndarray, list[str]]:
    points, notes = route.points.copy(), []
    heights = points[:, 2]
    lowest, highest = heights.min(), heights.max()
    if (lowest if isinstance(route, Formula) else highest) <= ON_THE_GROUND:
        lift = max(HOVER[2], floor - lowest)
        heights += lift
        notes.append(
            f"lifted by {lift:.2f} m: it lies at or below z = 0, so it is flown from the hover point"
        )
    elif lowest < UNDERGROUND:
        heights += floor - lowest
        notes.append(f"lifted by {floor - lowest:.2f} m: it goes {-lowest:.2f} m under the ground")
    elif lowest < floor:
        low = np.sum(heights < floor)
        notes.append(f"raised {low} of {len(heights)} points to {floor:g} m, a safe height above the ground")
        np.maximum(heights, floor, out=heights)
    return points, notes
