"""Planners as users run them: each gives the goals to send, from what it sees of the flight."""

import numpy as np
from mission.perfect import Perfect

HOVER = (0.0, 0.0, 1.0, 0.0)


def level(x, y):
    return np.column_stack(np.broadcast_arrays(x, y, 1.0, 0.0))


_s = np.linspace(0.0, 1.0, 51)
PATHS = {  # the first five are 5 m long
    "line": level(5 * _s, 0),
    "arc": level(2 * np.sin(2.5 * _s), 2 - 2 * np.cos(2.5 * _s)),
    "corner": level([0, 2.5, 2.5], [0, 0, 2.5]),
    "dense corner": level(np.minimum(5 * _s, 2.5), np.maximum(5 * _s - 2.5, 0)),
    "gentle": level([0, 1.25, 2.3, 3.55, 4.6], [0, 0, 0.68, 0.68, 0]),
    "eight": level(1.5 * np.sin(2 * np.pi * _s), 0.75 * np.sin(4 * np.pi * _s)),
    "two laps": level(np.sin(4 * np.pi * _s), 1 - np.cos(4 * np.pi * _s)),
    "out and back": level([0, 2, 0], [0, 0, 0]),
    "square": level([0, 2, 2, 0, 0], [0, 0, 2, 2, 0]),
}


def densely(path, step=0.02):
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1)))
    even = np.linspace(0, along[-1], round(along[-1] / step) + 1)
    return along, even, np.column_stack([np.interp(even, along, axis) for axis in path.T])


def once(path):
    waiting = [path]
    return lambda pose: waiting.pop() if waiting else None


def again(path):
    return lambda pose: path


def jittering(path, seed=0):
    """The whole path, never quite the same."""
    random = np.random.default_rng(seed)
    return lambda pose: path + np.append(random.normal(0, 0.005, 3), 0)


def from_here(path, seed=0):
    """From the vehicle's measured position, through the points that it has not passed."""
    random, (along, even, dense), passed = np.random.default_rng(seed), densely(path), 0

    def plan(pose):
        nonlocal passed
        window = dense[passed : passed + 30, :3]
        distances = np.linalg.norm(window - pose[:3], axis=1)
        passed += int(np.argmax(np.append(np.diff(distances) > 0, True)))  # the first closest approach
        ahead = path[along > min(even[passed] + 0.06, along[-1] - 1e-6)]
        return np.vstack([np.add(pose, [*random.normal(0, 0.01, 3), 0]), ahead])

    return plan


def hovering(plant="builtin"):
    flight = Perfect("", plant, autostart=False, own_hover=False)
    flight.run(1, pose=HOVER)
    flight.flown.clear()
    return flight


def follow(flight, planner, seconds):
    """Ask the planner at 10 Hz."""
    for _ in range(round(10 * seconds)):
        if (goals := planner(flight.status.pose)) is not None:
            flight.mission.go([tuple(goal) for goal in goals])
        flight.run(0.1)
    return flight


def arrival(flight, place):
    """Seconds until it stays within 5 cm of `place`."""
    away = np.linalg.norm(flight.places - place[:3], axis=1) > 0.05
    return np.inf if away[-1] else 0.01 * np.flatnonzero(away)[-1]


def distance_flown(flight):
    return np.linalg.norm(np.diff(flight.places, axis=0), axis=1).sum()


def straying(places, path):
    """The farthest that `places` get from the path, and the path from them."""
    apart = np.linalg.norm(places[:, None] - densely(path)[2][:, :3], axis=2)
    return max(apart.min(axis=0).max(), apart.min(axis=1).max())


def wavering(path, seed=0):
    """As `from_here`, and the far part swings by decimetres until the vehicle comes close."""
    random, planner = np.random.default_rng(seed), from_here(path, seed)

    def plan(pose):
        points = planner(pose)
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points[:, :3], axis=0), axis=1)))
        return points + np.outer(np.clip((along - 2) / 3, 0, 1) ** 2, [*random.normal(0, 0.2, 2), 0, 0])

    return plan
