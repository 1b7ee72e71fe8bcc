"""How much of a path that has just arrived is behind the vehicle already.

Planners send their path again and again, whole or from where they last saw the vehicle. Being near a
point of it proves nothing, since a path may cross itself. The way there must have been flown too.
"""

import numpy as np

from quad_control.trajectory.polyline import Polyline, gap

HERE = 0.15  # m between points that count as the same place
NEAR = 0.5  # m between a path and what was flown for it, with rounded corners and tracking errors
SLIP = 0.1  # the share by which the lengths of the two may differ
RECENT = 1.0  # m of the way that tell one pass from another best
BACKING = 0.2  # m/s against a path, at which the vehicle is surely not following it
LENGTH_WEIGHT = 0.05  # what a change in the length still to fly counts for, against a distance


def flown_part(path: Polyline, trail: Polyline, velocity: np.ndarray, remaining: float) -> float | None:
    """How far along `path` the end of `trail` is; None if `trail` did not follow it from its start.

    Where laps repeat, the length that was still to fly, `remaining`, tells which lap it is.
    """
    matches = []
    for along, off in path.passes(trail.points[-1], NEAR):
        if along > (1 + SLIP) * trail.length + NEAR:
            break
        back = np.append(np.linspace(0.0, min(along, RECENT), 10), np.linspace(0.0, along, 100))
        apart = gap(path.at(along - back), trail.at(trail.length - back))
        if np.all(apart < NEAR + SLIP * back) and not _opposes(path, along, velocity):
            change = abs(path.length - along - remaining)
            matches.append((off + apart[:10].mean() + LENGTH_WEIGHT * change, along))
    return min(matches)[1] if matches else None


def _opposes(path: Polyline, along: float, velocity: np.ndarray) -> bool:
    """Whether the vehicle moves against the path, both just before that point and just after it."""
    lines = np.diff(path.at([along - HERE, along, along + HERE])[:, :3], axis=0)
    return bool(np.all(lines @ velocity[:3] <= -BACKING * np.linalg.norm(lines, axis=1)))


def is_alike(path: Polyline, other: Polyline) -> bool:
    shares = np.linspace(0.0, 1.0, 200)
    return bool(gap(path.at(shares * path.length), other.at(shares * other.length)).max() < NEAR)


def passed_since_seen(path: Polyline, poses: np.ndarray, place: np.ndarray) -> float | None:
    """For a path that starts at one of the vehicle's recent `poses`, how far along it `place` is."""
    seen = Polyline(poses)
    passes = seen.passes(path.points[0], HERE)
    if not passes:
        return None
    since = seen.length - passes[-1][0] + float(gap(poses[-1], place))
    return path.nearest(place, 0.0, since)


def fork(path: Polyline, old: Polyline, flown: float, place: np.ndarray) -> float:
    """Where to take up a path that begins as `old` does, of which `flown` metres are behind."""
    count = min(len(path.points), len(old.points))
    shared = int(np.argmin(np.append(gap(path.points[:count], old.points[:count]) < HERE, False)))
    if not shared:
        return 0.0
    parting = float(path.along[shared - 1])
    if flown <= parting or shared == len(path.points):
        return min(flown, parting)
    return path.nearest(place, parting, min(float(path.along[shared]), flown))
