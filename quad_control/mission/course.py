"""Planning the way to a goal or along a path. It reads only a `Situation`, so any thread may do it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND
from quad_control.core.vectors import Vec4
from quad_control.mission.itinerary import Itinerary, resumed
from quad_control.mission.matching import HERE, NEAR, flown_part, fork, is_alike, passed_since_seen
from quad_control.safety.fence import Brakes, fenced_limits
from quad_control.safety.status import State, Status
from quad_control.trajectory.curve import Curve, hold, joined
from quad_control.trajectory.joining import SAG, head_for, join
from quad_control.trajectory.knots import KNOT_NS, Knot
from quad_control.trajectory.limits import MAX_COORDINATE, Limits
from quad_control.trajectory.polyline import Polyline, gap
from quad_control.trajectory.route import CLEARANCE
from quad_control.trajectory.waypoints import thinned
from quad_control.vehicle.orders import TAKEOFF_HEIGHT

MAX_POSES = 10_000  # in a path
TRAIL_STEP = 0.1  # m between the points of a trail, so that dithering on the spot adds none
MAX_TRAIL = 50_000  # points, beyond which the oldest are forgotten


@dataclass(frozen=True, eq=False)
class Course:
    """What is flown for one request. Heights count from the ground, but in `asked`."""

    asked: np.ndarray  # (n, 4), as it was sent
    path: Polyline  # with heights and headings filled in
    kept: tuple[float | None, float | None]  # the height and the heading that were filled in
    note: str  # what was changed, for the user
    limits: Limits
    curve: Curve  # to rest at the last point
    entry: float  # m along `path` at which `curve` takes it up
    trail: np.ndarray  # (n, 4), the way that led to the start of `curve`
    resent: bool  # it goes on with the course before it

    def trail_until(self, time: float) -> np.ndarray:
        places = _outline(self.curve.until(time)).points if time > 0 else self.curve.states[:1, 0]
        added = list(self.trail[-1:] if len(self.trail) else places[:1])
        for place in places:
            if math.dist(place[:3], added[-1][:3]) > TRAIL_STEP:
                added.append(place)
        return np.vstack([self.trail[-MAX_TRAIL:-1], added])

    def left(self, time: float, before: Curve | None) -> "Course":
        """The rest of it from `time` on, starting at rest. `before` was still to be flown to get to it."""
        if before:
            trail = Polyline(self.trail_until(0.0))
            back = max(trail.length - _outline(before).length, 0.0)
            curve, points = joined([before, self.curve]), trail.between(0.0, back).points
        else:
            curve, points = self.curve, self.trail_until(time)
        if time > curve.duration - 0.1:
            curve = hold(curve.states[-1, 0], 0.1)
        elif time > 0 or curve.states[0, 1:].any():
            curve = resumed(curve, time)
        return replace(self, curve=curve, trail=points)


@dataclass(frozen=True, eq=False)
class Situation:
    """All that planning needs to know of the mission, at one moment."""

    status: Status  # with its height above the ground
    poses: np.ndarray  # (n, 4), the vehicle's in the last seconds
    itinerary: Itinerary | None  # a copy; None while the controller does not fly
    earliest: int  # the stamp before which the reference must stay as it is
    course: Course | None  # the one that a request may be going on with
    course_start: int  # the stamp at which its curve starts in `itinerary`
    handovers: int  # a plan holds only until the next one
    limits: Limits
    brakes: Brakes
    lowest_height: float
    closed: str  # why no goal can be taken now, or nothing

    def check_open(self) -> None:
        if self.closed:
            raise InputError(self.closed)


@dataclass(frozen=True, eq=False)
class Change:
    """A course, and how it is spliced into the reference."""

    situation: Situation
    course: Course
    stamp: int = 0
    start: Knot | None = None  # the reference at `stamp`; None where it is not to be cut
    way_back: Curve | None = None  # from `start` to the course's curve


def plan_change(situation: Situation, goals: Sequence[Vec4], delay: int = 0) -> Change:
    """The change to `goals`, `delay` later than the earliest. Raises InputError with the reason to refuse."""
    asked, old, itinerary = _checked(goals), situation.course, situation.itinerary
    if old and np.array_equal(asked, old.asked, equal_nan=True):
        return Change(situation, replace(old, resent=True))
    stamp, start = _splice(situation, delay)
    path, kept, note = _filled(asked, situation, start)
    time = (stamp - situation.course_start) / SECOND if itinerary else 0.0
    entry, trail, ahead, away = _entry(path, situation, start, time)
    flying = itinerary.leg_from(stamp) if itinerary else hold(start.position, 1.0)

    @cache
    def curves(limits: Limits) -> list[Curve]:
        utmost, lowest = situation.limits, situation.lowest_height
        if itinerary and not away:
            if len(asked) == 1:
                return [head_for(flying, path.points[0], limits, utmost, lowest)]
            return [join(flying, ahead, limits, utmost, lowest)]
        # Without an itinerary, the way there is only held against the fence. The hand-over plans it anew.
        there = head_for(flying, ahead.points[0], limits, utmost, lowest)
        return [there, join(there.after(there.duration), ahead, limits, utmost, lowest)]

    status = situation.status
    curves(situation.limits)  # too many corners are not the fence's fault
    try:
        limits = fenced_limits(
            curves, situation.limits, situation.brakes, status.fence_radius, status.ceiling
        )
    except InputError as error:
        raise InputError(f"it {error}") from None
    *way_back, curve = curves(limits)
    resent = len(trail) > 0
    course = Course(asked, path, kept, note, limits, curve, entry, trail, resent)
    return Change(situation, course, stamp, start if itinerary else None, *way_back)


def _checked(goals: Sequence[Vec4]) -> np.ndarray:
    if not 1 <= len(goals) <= MAX_POSES:
        raise InputError(f"a path needs 1 to {MAX_POSES} poses, and it has {len(goals)}")
    asked = np.array(goals, dtype=float)
    if not np.all(np.abs(asked[:, :3]) < MAX_COORDINATE) or np.isinf(asked[:, 3]).any():
        raise InputError(f"a goal needs finite coordinates, within {MAX_COORDINATE / 1000:g} km")
    return asked


def _splice(situation: Situation, delay: int) -> tuple[int, Knot]:
    """When the new course takes over, and from what state. A take-off first climbs to a safe height."""
    itinerary = situation.itinerary
    if not itinerary:
        return 0, Knot(situation.status.pose)
    stamp = itinerary.next_knot(situation.earliest + delay)
    while (knot := itinerary.knot(stamp)).position[2] < situation.lowest_height - SAG:
        if stamp >= itinerary.end or itinerary.leg_at(stamp).phase != "taking_off":
            break
        stamp += KNOT_NS
    return stamp, knot


def _filled(
    asked: np.ndarray, situation: Situation, start: Knot
) -> tuple[Polyline, tuple[float | None, float | None], str]:
    """The path above the ground and the lowest safe height, what was filled in, and a note."""
    status, lowest, itinerary = situation.status, situation.lowest_height, situation.itinerary
    # What a stream of requests keeps must not drift with the reference that it causes.
    height, heading = situation.course.kept if situation.course else (None, None)
    if height is None:
        climbing = itinerary and itinerary.leg_at(status.stamp).phase == "taking_off"
        least = TAKEOFF_HEIGHT if climbing or status.state is State.TAKING_OFF else lowest
        height = max(start.position[2], least)
    if heading is None:
        heading = start.position[3]
    no_height, no_heading = asked[:, 2] == 0, np.isnan(asked[:, 3])
    points = asked.copy()
    points[:, 2] = np.where(no_height, height, asked[:, 2] - status.ground)
    points[:, 3] = np.unwrap(np.where(no_heading, heading, asked[:, 3]))
    if points[:, 2].min() < CLEARANCE:
        raise InputError(f"a goal must be at least {CLEARANCE:g} m up")
    note = f"raised to {lowest:g} m, the lowest safe height" if points[:, 2].min() < lowest else ""
    points[:, 2] = np.maximum(points[:, 2], lowest)
    kept = (height if no_height.any() else None, heading if no_heading.any() else None)
    return Polyline(thinned(points)[0]), kept, note


def _entry(
    path: Polyline, situation: Situation, start: Knot, time: float
) -> tuple[float, np.ndarray, Polyline, bool]:
    """Where `path` is taken up, `time` seconds into the course before it.

    Returns how far along that is, the trail to there, what is ahead, and whether it must fly there first.
    """
    old, place, no_trail = situation.course, np.array(start.position), np.empty((0, 4))
    if len(path.points) == 1:
        return 0.0, no_trail, path, False
    on_course = time >= 0 and situation.itinerary is not None
    if old:
        time = float(np.clip(time, 0.0, old.curve.duration))
        (here, velocity, _), behind = old.curve.sample(time)[0], old.trail_until(time)
        trail, remaining = Polyline(np.vstack([behind, here])), _outline(old.curve.after(time)).length
        done = remaining < HERE and is_alike(path, old.path)
        flown = path.length if done else flown_part(path, trail, velocity, remaining)
        # Near its first point, a path has not been taken up just by flying towards it.
        if flown is not None and flown > HERE:
            away = gap(place, path.at(flown)) > (NEAR if on_course else HERE)
            return flown, behind, path.between(flown), bool(away)
    passed = passed_since_seen(path, situation.poses, place)
    if passed is not None and gap(place, path.at(passed)) < NEAR:
        ahead = path.between(passed)
        if not old and not np.any(start[1:]) and passed < HERE:  # a turn on the spot is still to come
            turns = path.points[path.along <= passed + 1e-9]
            turns[:, :3] = place[:3]
            ahead = Polyline(np.vstack([ahead.points[:1], turns, ahead.points[1:]]))
        return passed, no_trail, ahead, False
    if old:
        flown = flown_part(old.path, trail, velocity, remaining)
        if entry := fork(path, old.path, old.entry if flown is None else flown, place):
            return entry, path.between(0.0, entry).points, path.between(entry), True
    return 0.0, no_trail, Polyline(np.vstack([place, path.points])) if situation.itinerary else path, False


def _outline(curve: Curve) -> Polyline:
    times = np.linspace(0.0, curve.duration, int(np.clip(curve.duration / 0.05, 2, MAX_TRAIL)))
    return Polyline(curve.sample(times)[:, 0])
