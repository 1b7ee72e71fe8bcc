"""Curves one after another on the plant's clock, cut into the blocks of knots that go out on `reference`."""

import copy
import math
from typing import NamedTuple

import numpy as np

from quad_control.core.timing import SECOND
from quad_control.trajectory.curve import Curve, joined, travelled
from quad_control.trajectory.knots import KNOT_NS, Knot

HORIZON = SECOND  # knots go out at least this early: past any lookahead and the mission's own lag
BLOCK = 5 * KNOT_NS
EASE = 3.0  # s to regain the pace of a route that was left half-way


class Leg(NamedTuple):
    start: int
    end: int
    curve: Curve
    phase: str


class Itinerary:
    """Each leg starts on a knot. After the last one, its end is held."""

    def __init__(self, start: int) -> None:
        self._legs: list[Leg] = []
        self._origin = self._unsent = self.end = start

    def add(self, curve: Curve, phase: str, rest: float = 0.0) -> None:
        """`rest` is how long to wait at its end."""
        start = max(self.end, self._unsent - KNOT_NS)
        self.end = start + max(math.ceil((curve.duration + rest) * SECOND / KNOT_NS - 1e-6), 1) * KNOT_NS
        self._legs.append(Leg(start, self.end, curve, phase))

    def copy(self) -> "Itinerary":
        twin = copy.copy(self)
        twin._legs = list(self._legs)
        return twin

    def next_knot(self, earliest: int) -> int:
        return self._origin - (self._origin - earliest) // KNOT_NS * KNOT_NS

    def followed_between(self, start: int, end: int) -> Curve | None:
        """The reference up to the knot at `end`, if it is all in the phase `following`."""
        stamps = range(self.next_knot(start), end + 1, KNOT_NS)
        if len(stamps) < 2 or any(self.leg_at(stamp).phase != "following" for stamp in stamps):
            return None
        return Curve(np.arange(len(stamps)) * KNOT_NS / SECOND, np.array([*map(self.knot, stamps)]))

    def cut(self, earliest: int) -> Knot:
        """Drop what comes after the first knot from `earliest` on, and return that knot."""
        stamp = self.next_knot(earliest)
        knot = self.knot(stamp)
        self._legs = [leg._replace(end=min(leg.end, stamp)) for leg in self._legs if leg.start < stamp]
        self.end, self._unsent = stamp, min(self._unsent, stamp)
        return knot

    def leg_at(self, stamp: int) -> Leg:
        return next((leg for leg in reversed(self._legs) if leg.start <= stamp), self._legs[0])

    def knot(self, stamp: int) -> Knot:
        leg = self.leg_at(stamp)
        return leg.curve.knot((stamp - leg.start) / SECOND)

    def leg_from(self, stamp: int) -> Curve:
        """What is left at `stamp` of the leg that is flown then."""
        leg = self.leg_at(stamp)
        return leg.curve.after((stamp - leg.start) / SECOND)

    def due(self, now: int) -> tuple[list[int], list[Knot]]:
        """The next block, if it is time for one."""
        if self._unsent > now + HORIZON:
            return [], []
        stamps = list(range(self._unsent, now + HORIZON + BLOCK + 1, KNOT_NS))
        self._unsent = stamps[-1] + KNOT_NS
        while len(self._legs) > 1 and self._legs[1].start <= now - HORIZON:
            del self._legs[0]
        return stamps, [self.knot(stamp) for stamp in stamps]


def resumed(curve: Curve, time: float) -> Curve:
    """The rest of `curve` from `time` on, starting at rest."""
    ease = min(EASE, 2 * (curve.duration - time))
    s = np.linspace(0.0, 1.0, 31)
    along = time + ease * (s**3 - 0.5 * s**4)
    eased = Curve(s * ease, travelled(curve.sample(along), s * s * (3 - 2 * s), 6 * s * (1 - s) / ease))
    return joined([eased, curve.after(along[-1])])
