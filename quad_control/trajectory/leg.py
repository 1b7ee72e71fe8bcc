"""The quickest way to one goal, or to rest: change velocity, cruise, brake.

Each phase has constant acceleration, and a moving average rounds the steps between them. The limits
are convex, so they hold throughout a phase if they hold at its ends, and averaging keeps them.
A level move from rest is quicker as a dash, which holds its thrust constant while it gathers speed.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from quad_control.trajectory.curve import MIN_SPAN, Curve
from quad_control.trajectory.limits import Limits, flat

MIN_RAMP = 0.2  # s, for a step in acceleration: two of the mission's knots
MIN_PHASE = 0.02  # s
CRUISE_THRUST = 0.85  # the share of thrust that drag may take, so that cruising speed can be reached
ONSET = 2.0  # ramps that a dash takes to build its thrust; a sharper start makes the heading swing
DASH_ROUNDS = 10  # of bisection on the top speed; a cruise makes up what is left
CALM = 0.05  # m/s and m/s²: a start with less counts as at rest
FLAT, UP, YAW = np.array([[1.0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


class _Phases(NamedTuple):
    """Candidates, one to a row."""

    cost: np.ndarray  # s; huge where a limit is broken
    ramp: np.ndarray  # s, the moving average's width
    ends: np.ndarray  # (n, 3) s, of the three phases
    change: np.ndarray  # (n, 4) acceleration in the first
    brake: np.ndarray  # (n, 4) and in the last


def leg(start: np.ndarray, goal: np.ndarray | None, limits: Limits) -> Curve:
    """From the state `start` (3, 4) to rest at `goal` (4,), or wherever is soonest."""
    # From rest, shared timing makes the line straight. In motion it would let a slow turn
    # prolong a descent, so height then gets timing of its own.
    groups = (FLAT + UP, YAW) if np.abs(start[1:, :3]).max() < CALM else (FLAT, UP, YAW)
    profiles = [_profile(start * axes, None if goal is None else goal * axes, limits) for axes in groups]
    times = np.unique(np.concatenate([corners for corners, _ in profiles]))
    acceleration = np.sum([_between(times, *profile) for profile in profiles], axis=0)
    span, before, after = np.diff(times)[:, None], acceleration[:-1], acceleration[1:]
    velocity = np.cumsum([start[1], *(span * (before + after) / 2)], axis=0)
    position = np.cumsum([start[0], *(span * (velocity[:-1] + span * (2 * before + after) / 6))], axis=0)
    states = np.stack([position, velocity, acceleration], axis=1)
    states[-1] = [position[-1] if goal is None else goal, np.zeros(4), np.zeros(4)]
    apart = np.append(np.diff(times) > MIN_SPAN / 5, True)  # a corner left out shows as jerk too
    return Curve(times[apart], states[apart])


def _between(at: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(at, times, column) for column in values.T])


def _profile(start: np.ndarray, goal: np.ndarray | None, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The times at which acceleration has a corner, and its values there."""
    if not start[1:].any() and (goal is None or (goal == start[0]).all()):
        return np.array([0.0, MIN_RAMP]), np.zeros((2, 4))
    best = _quickest(start, goal, limits)
    dash = None if goal is None or start[1:].any() else _dash(goal - start[0], limits)
    if dash and dash[0][-1] < best.cost:
        return dash
    steps = np.array([0.0, *best.ends])
    sizes = np.array([best.change - start[2], -best.change, best.brake, -best.brake])
    times = np.unique([steps, steps + best.ramp])
    return times, start[2] + np.clip((times[:, None] - steps) / best.ramp, 0.0, 1.0) @ sizes


def _dash(way: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray] | None:
    """As `_profile`, from rest to rest; None for a `way` that is steep, or too short for full thrust.

    It brakes without counting on drag, as `_phases` does, so that a new leg can take over at any time.
    """
    length = float(flat(way))
    if length <= abs(way[2]) * max(limits.acceleration / limits.vertical_acceleration, 1.0):
        return None
    along, most, drag = way / length, limits.acceleration, limits.drag
    ramp = max(most / limits.jerk, MIN_RAMP)
    jerk = most / ramp
    if drag * ramp > 1.0:  # drag would outrun the ramps
        return None

    rising = ONSET * ramp
    first = most / (1 + drag * rising / 2)  # with the drag, it takes all the thrust

    def corners(speed: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Up to `speed` and back to rest: the spans, the accelerations between, and the distance."""
        spans, pushes, reached = [rising], [0.0, first], first * rising / 2
        while True:
            push = pushes[-1]
            slope = -drag * push / (1 + drag * MIN_RAMP / 2)
            # The time on this slope after which a ramp down to no acceleration ends at `speed`.
            missing = (speed - reached - push**2 / (2 * jerk)) / (1 + slope / jerk)
            left = 2 * missing / (push + math.sqrt(max(push**2 + 2 * slope * missing, 0.0)))
            spans.append(span := min(left, MIN_RAMP))
            pushes.append(push + slope * span)
            reached += span * (push + pushes[-1]) / 2
            if left <= MIN_RAMP:
                break
        steps = np.array([*spans, pushes[-1] / jerk, 0.0, ramp, speed / most - ramp, ramp])
        values = np.array([*pushes, 0.0, 0.0, -most, -most, 0.0])
        before, after = values[:-1], values[1:]
        speeds = np.cumsum([0.0, *(steps * (before + after) / 2)])[:-1]
        return steps, values, float(steps @ (speeds + steps * (2 * before + after) / 6))

    low = max(most * ramp, first * (rising + first / jerk) / 2)  # the ramps alone reach this speed
    high = 1.0 / float(_rate_share(along, limits))
    if low >= high or corners(low)[2] >= length:
        return None
    for _ in range(DASH_ROUNDS):
        middle = (low + high) / 2
        low, high = (middle, high) if corners(middle)[2] < length else (low, middle)
    steps, values, covered = corners(low)
    steps[-4] = (length - covered) / low  # the cruise
    return np.cumsum([0.0, *steps]), np.outer(values, along)


def _quickest(start: np.ndarray, goal: np.ndarray | None, limits: Limits) -> _Phases:
    """Searches a grid of ramp, change and braking times, then finer ones around the best."""
    hardest = max(limits.acceleration, limits.vertical_acceleration) + np.abs(start[2]).max()
    longest = 100.0 + 100.0 * float(_rate_share(start[1], limits))
    low = np.log([MIN_RAMP, MIN_PHASE, MIN_PHASE])
    high = np.log([MIN_RAMP + 3.0 * hardest / limits.jerk, longest, longest])
    centre, reach = (low + high) / 2, (high - low) / 2
    offsets = np.mgrid[-1:1:5j, -1:1:11j, -1:1:11j].reshape(3, -1).T
    for _ in range(3):
        trials = np.clip(centre + reach * offsets, low, high)
        phases = _phases(start, goal, limits, *np.exp(trials).T[:, :, None])
        best = int(np.argmin(phases.cost))
        centre, reach = trials[best], reach * [0.5, 0.2, 0.2]
    return _Phases(*(field[best] for field in phases))


def _phases(
    start: np.ndarray,
    goal: np.ndarray | None,
    limits: Limits,
    ramp: np.ndarray,
    changing: np.ndarray,
    braking: np.ndarray,
) -> _Phases:
    """The motion, with the shortest cruise that the limits allow, for each row of times (n, 1)."""
    # The motion to be averaged leads the vehicle's by half a ramp.
    position = start[0] + ramp * (start[1] / 2 + start[2] * ramp / 12)
    velocity = start[1] + start[2] * ramp / 2
    if goal is None:
        cruise, cruising, braking = 0.0 * velocity, 0.0 * ramp, 0.0 * ramp
        brake = cruise
    else:
        way = goal - position - velocity * changing / 2
        least = (changing + braking) / 2
        needed = np.maximum(
            _rate_share(way, limits), _thrust_share(way / braking, limits.acceleration, limits)
        )
        cruising = np.maximum(needed[:, None] - least, 0.0)
        cruise = way / (least + cruising)
        brake = -cruise / braking
    change = (cruise - velocity) / changing
    drag = limits.drag * FLAT
    at_first = np.maximum(limits.acceleration, flat(drag * velocity) / CRUISE_THRUST)
    # Phases may be shorter than the ramp, which then spans any two of their accelerations.
    levels = np.broadcast_arrays(start[2], change, np.zeros(4), brake)
    steps = np.array([after - before for before, after in combinations(levels, 2)])
    load = np.max(
        [
            _thrust_share(change + drag * velocity, at_first, limits),
            _thrust_share(change + drag * cruise, limits.acceleration, limits),
            np.maximum(flat(steps), np.abs(steps[..., 2])).max(axis=0) / (limits.jerk * ramp[:, 0]),
        ],
        axis=0,
    )
    ends = np.cumsum(np.hstack([changing, cruising, braking]), axis=1)
    # Lingering above the speed limit would save time, so it is charged for.
    speeding = np.maximum(_rate_share(velocity, limits) - 1.0, 0.0) * (changing + ramp)[:, 0]
    cost = np.where(load <= 1.0, ends[:, 2] + ramp[:, 0] + 10.0 * speeding, 1e12 * load)
    return _Phases(cost, ramp[:, 0], ends, change, brake)


def _rate_share(velocity: np.ndarray, limits: Limits) -> np.ndarray:
    per_speed = max(1.0 / limits.speed, limits.drag / (CRUISE_THRUST * limits.acceleration))
    return _share(velocity, 1.0 / per_speed, limits.climb, limits.yaw_rate)


def _thrust_share(acceleration: np.ndarray, horizontal: float | np.ndarray, limits: Limits) -> np.ndarray:
    return _share(acceleration, horizontal, limits.vertical_acceleration, limits.yaw_acceleration)


def _share(vectors: np.ndarray, horizontal: float | np.ndarray, vertical: float, yaw: float) -> np.ndarray:
    others = np.maximum(np.abs(vectors[..., 2]) / vertical, np.abs(vectors[..., 3]) / yaw)
    return np.maximum(flat(vectors) / horizontal, others)
