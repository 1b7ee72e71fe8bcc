"""The last seconds of the drone's own motion, so that a late pose can be compared with its own moment."""

import math
from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quad_control.ardrone.reckoning import Motion
from quad_control.core.scalar import blend
from quad_control.core.vectors import Vec3

KEPT = 500  # packets: 2.5 s at the highest rate
FORESIGHT = 0.4  # s past the newest packet, at most, for which the motion is carried on


class Reckoned(NamedTuple):
    """What the drone's own sensors say, uncorrected. The running totals count from an arbitrary start."""

    flat: complex = 0j  # m, total along odom's axes, as x + iy
    lean: complex = 0j  # rad, as roll + i pitch
    height: float = 0.0  # m above the floor; unlike `rise`, it can jump
    turn: float = 0.0  # rad, total
    rise: float = 0.0  # m, total
    path: float = 0.0  # m, total
    blind: float = 0.0  # s without a valid altitude, total
    unseen: float = 0.0  # s without navdata, total

    def since(self, earlier: "Reckoned") -> "Reckoned":
        return self.plus(earlier, -1.0)

    def plus(self, other: "Reckoned", factor: float) -> "Reckoned":
        return Reckoned._make([a + b * factor for a, b in zip(self, other, strict=True)])

    @property
    def step(self) -> Vec3:
        return (self.flat.real, self.flat.imag, self.rise)


class History:
    def __init__(self) -> None:
        self.rates = Reckoned()  # how fast each field changes now
        self._times: list[float] = []
        self._entries: list[Reckoned] = []

    def add(self, time: float, motion: Motion, velocity: Vec3, angles: Vec3) -> None:
        """`velocity` is the drone's own, along odom's axes."""
        (vx, vy, climb), dt = velocity, motion.dt
        flat, speed, blind = complex(vx, vy), math.hypot(vx, vy, climb), float(not motion.sees_floor)
        last = self._entries[-1] if self._entries else Reckoned()
        self._times.append(time)
        self._entries.append(
            Reckoned(
                last.flat + flat * dt,
                complex(angles[0], angles[1]),
                motion.height,
                last.turn + motion.turn,
                last.rise + (climb * dt if blind else motion.rise),  # a blind `rise` stops at the dead zone
                last.path + speed * dt,
                last.blind + blind * dt,
                last.unseen + (motion.gap if self._entries else 0.0),
            )
        )
        turn_rate = self.rates.turn
        turn_rate += (motion.turn / dt - turn_rate) * blend(30.0, dt) if dt else 0.0
        self.rates = Reckoned(flat, 0j, climb, turn_rate, climb, speed, blind)
        if len(self._times) > 2 * KEPT:
            del self._times[:KEPT], self._entries[:KEPT]

    def at(self, time: float) -> Reckoned:
        times, entries = self._times, self._entries
        index = bisect_right(times, time)
        if index == 0:
            return entries[0]
        if index == len(times):
            return entries[-1].plus(self.rates, min(time - times[-1], FORESIGHT))
        share = (time - times[index - 1]) / (times[index] - times[index - 1])
        pairs = zip(entries[index - 1], entries[index], strict=True)
        return Reckoned._make([a + (b - a) * share for a, b in pairs])

    def sample(self, times: NDArray[np.float64]) -> NDArray[Any]:
        """`flat`, `lean`, `height` and `turn` as four complex rows, with a column for each time."""
        first, end = max(bisect_right(self._times, times.min()) - 1, 0), self._times[-1] + FORESIGHT
        known = np.array([*self._times[first:], end])
        flat, lean, height, turn, *_ = zip(*self._entries[first:], self.at(end), strict=True)
        return np.array([np.interp(times, known, row) for row in (flat, lean, height, turn)])
