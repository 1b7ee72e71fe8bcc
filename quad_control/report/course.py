"""Whether a flight stayed on its course, and if not: when it left, how far, and what was saturated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

OFF_COURSE = "off_course"  # the outcome
ALLOWED = 1.0  # m from the reference
SATURATED = 0.99  # share of its limit, from which a command counts as saturated
RUN_UP = 1.0  # s before it left, in which the commands are looked at too
NOTABLE = 0.25  # share of the time; a command that only touches its limit explains nothing
CMD_VEL = ("cmd_vel linear.x", "cmd_vel linear.y", "cmd_vel linear.z", "cmd_vel angular.z")


class Departure(NamedTuple):
    left_at: float  # s, when it was first too far from the reference
    farthest: float  # m
    farthest_at: float  # s
    saturated: dict[str, float]  # by command, its share of the time on the way out; often empty

    def __str__(self) -> str:
        shares = ", ".join(f"{name} for {100 * share:.0f} %" for name, share in self.saturated.items())
        return (
            f"it left its course at {self.left_at:.1f} s,"
            f" and was {self.farthest:.1f} m from the reference at {self.farthest_at:.1f} s"
        ) + (f"; saturated on the way out: {shares} of the time" if shares else "")


def too_far(distance: np.ndarray | float, allowed: np.ndarray | float = ALLOWED) -> np.ndarray:
    """The rule itself, for flights of which only the largest error is known. False for NaN."""
    return np.greater(distance, allowed)


def off_course(
    times: np.ndarray,
    reference: np.ndarray,
    positions: np.ndarray,
    commands: np.ndarray | None = None,
    *,
    names: Sequence[str] = CMD_VEL,
    allowed: np.ndarray | float = ALLOWED,
) -> Departure | None:
    """None for a flight that stayed on course. Each array has a row for each of `times`, in seconds.

    `reference` and `positions` begin with x, y and z. The reference is NaN wherever the controller was
    not in charge. `commands` has a column for each of `names`, in shares of its limit, as cmd_vel is.
    """
    if not len(times):
        return None
    distances = np.linalg.norm(reference[:, :3] - positions[:, :3], axis=1)
    astray = too_far(distances, allowed)
    if not astray.any():
        return None
    first, worst = int(np.argmax(astray)), int(np.argmax(np.where(astray, distances, 0.0)))
    saturated = {}
    if commands is not None:
        # It may have come back in between, and the commands of that time say nothing.
        way_out = (times >= times[first] - RUN_UP) & (times < times[first]) | astray & (times <= times[worst])
        shares = np.mean(np.abs(commands[way_out]) >= SATURATED, axis=0)
        saturated = {
            name: float(share) for name, share in zip(names, shares, strict=True) if share >= NOTABLE
        }
    return Departure(float(times[first]), float(distances[worst]), float(times[worst]), saturated)
