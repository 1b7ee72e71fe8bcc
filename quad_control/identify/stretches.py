"""A flight's odometry and commands, cut into evenly sampled stretches of free flight for a fit."""

from typing import NamedTuple

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND, SUBSTEPS
from quad_control.core.vectors import rotate

AIRBORNE = 0.2  # m; lower down, a leg may be on the ground
GAP = 3.5  # odom periods without a sample or a command that end a stretch
SHORTEST, ENOUGH = 2.0, 180.0  # s: of one stretch, and of all that are fitted

Samples = tuple[np.ndarray, np.ndarray]  # stamps in ns, and a row for each


class Stretch(NamedTuple):
    period: float  # s
    position: np.ndarray  # (n, 3)
    attitude: np.ndarray  # (n, 4)
    velocity: np.ndarray  # (n, 3), in odom
    rates: np.ndarray  # (n, 3)
    commands: np.ndarray  # (n * SUBSTEPS, 4), each held until the next

    @property
    def seconds(self) -> float:
        return len(self.position) * self.period


def stretches_of(odom: Samples, commands: Samples, gap: float = 0.0) -> list[Stretch]:
    """A row of `odom` is the message's position, quaternion, linear and angular velocity.

    Samples may be missing for `gap` seconds. Of a long flight, the end is kept.
    """
    (stamps, states), (sent, orders) = _sound(*odom), _sound(*commands)
    found: list[Stretch] = []
    if len(stamps) > 1 and len(sent):
        period = int(np.median(np.diff(stamps)))
        longest = max(GAP * period, gap * SECOND)
        latest = np.searchsorted(sent, stamps, side="right") - 1
        usable = (latest >= 0) & (stamps - sent[latest] < longest) & (states[:, 2] > AIRBORNE)
        usable &= np.abs(np.linalg.norm(states[:, 3:7], axis=1) - 1.0) < 0.1
        stamps, states = stamps[usable], states[usable]
        ends = np.flatnonzero(np.diff(stamps) > longest) + 1
        left = ENOUGH * SECOND
        for times, rows in zip(np.split(stamps, ends)[::-1], np.split(states, ends)[::-1], strict=True):
            if len(times) and (span := min(int(times[-1] - times[0]), int(left))) >= SHORTEST * SECOND:
                grid = np.arange(times[-1] - span, times[-1] + 1, period)
                found.append(_resampled(grid, period, (times, rows), (sent, orders)))
                left -= span
    if not found:
        raise InputError(
            f"no model can be fitted: the flight has no {SHORTEST:g} s in the air under a controller"
        )
    return found


def _sound(stamps: np.ndarray, rows: np.ndarray) -> Samples:
    finite = np.isfinite(rows).all(axis=-1) if len(stamps) else np.empty(0, dtype=bool)
    stamps, first = np.unique(stamps[finite], return_index=True)
    return stamps, rows[finite][first]


def _resampled(grid: np.ndarray, period: int, odom: Samples, commands: Samples) -> Stretch:
    (stamps, rows), (sent, orders) = odom, commands
    attitude = rows[:, 3:7] / np.linalg.norm(rows[:, 3:7], axis=1, keepdims=True)
    flipped = np.cumsum(np.sum(attitude[1:] * attitude[:-1], axis=1) < 0) % 2  # q and -q are one attitude
    attitude[1:] *= 1 - 2 * flipped[:, None]
    velocity = np.column_stack(rotate(tuple(attitude.T), tuple(rows[:, 7:10].T)))
    position, attitude, velocity, rates = (
        np.column_stack([np.interp(grid - grid[0], stamps - grid[0], column) for column in part.T])
        for part in (rows[:, :3], attitude, velocity, rows[:, 10:13])
    )
    fine = (grid[:, None] + (np.arange(SUBSTEPS) * 2 + 1) * period // (2 * SUBSTEPS)).ravel()
    return Stretch(
        period / SECOND,
        position,
        attitude,
        velocity,
        rates,
        orders[np.searchsorted(sent, fine, side="right") - 1],
    )


def noise_of(signals: list[np.ndarray]) -> float:
    """The standard deviation of white noise on smooth signals: a fourth difference leaves little else."""
    return float(
        np.sqrt(np.mean(np.concatenate([np.diff(signal, 4, axis=0) for signal in signals]) ** 2) / 70)
    )
