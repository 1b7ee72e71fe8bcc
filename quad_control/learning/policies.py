"""What is learned: the map from an algorithm's candidates to the controller's parameters."""

import math
from typing import Any, NamedTuple

import numpy as np

from quad_control.control.backstepping import Backstepping
from quad_control.control.schedule import BASES, Schedule
from quad_control.core.errors import InputError
from quad_control.core.parameters import describe, updated, values
from quad_control.learning.policy_file import LawGains

LOG_STEP = 0.4  # of a gain that is already near our default
MASS_STEP, INERTIA_STEP = 0.2, 0.1  # shares of the starting value
WEIGHT_STEP = 2.0  # of a schedule's weight

# Gains that move together, since a quadrotor is much the same along x as along y.
_POSITION = ("x.kp y.kp", "x.kd y.kd", "z.kp", "z.kd")
_OBSERVERS = ("x.observer y.observer", "z.observer")
_ATTITUDE = tuple(f"roll.{gain} pitch.{gain}" for gain in ("k1", "k2", "rate_filter", "angle_filter"))
_DRIFT = ("tilt_drift_observer", "climb_drift_observer")


class Policy(NamedTuple):
    start: Any  # the controller's gains
    groups: tuple[tuple[str, ...], ...]  # the parameters that each number of a candidate, or each list, moves
    steps: np.ndarray  # what a 1 in a candidate stands for
    in_logs: bool = False
    bases: int = 1

    @property
    def size(self) -> int:
        return len(self.steps)

    def vary(self, candidates: np.ndarray) -> dict[str, np.ndarray]:
        """By name, each parameter's value for each candidate, within its range."""
        start, table = values(self.start), describe(self.start.__class__)
        varied = {}
        for group, moves in zip(
            self.groups, np.hsplit(candidates * self.steps, len(self.groups)), strict=True
        ):
            for name in group:
                spec, base = table[name].spec, np.array(start[name])
                moved = base * np.exp(np.minimum(moves, 20.0)) if self.in_logs else base + moves
                varied[name] = np.clip(moved if spec.length else moved[:, 0], spec.low, spec.high)
        return varied

    def changes(self, candidate: np.ndarray) -> dict[str, Any]:
        return {name: column[0].tolist() for name, column in self.vary(candidate[None]).items()}

    def gains(self, candidate: np.ndarray) -> Any:
        return updated(self.start, self.changes(candidate))


def make_policy(name: str, start: LawGains, default: LawGains, *, drifts: bool = True) -> Policy:
    """`drifts`: whether the episodes can show what the observers of the paper's disturbances are for."""
    if name == "gains":
        return _gains(start, default, drifts)
    if not isinstance(start, Backstepping):
        raise InputError(f"--policy {name} needs cmd_wrench; through cmd_vel, learn --policy gains")
    if name == "mass":  # equation 24
        groups = (("model.mass",), *((f"model.inertia.{axis}",) for axis in "xyz"))
        return Policy(
            start,
            groups,
            np.array([MASS_STEP * start.model.mass, *INERTIA_STEP * np.array(start.model.inertia)]),
        )
    groups = tuple((f"schedule.{gain}",) for gain in Schedule._fields)  # equations 37 to 42
    return Policy(start, groups, np.full(len(groups) * 3 * BASES, WEIGHT_STEP), bases=BASES)


def own_policy(start: Any) -> Policy:
    """Each float of the user's class keeps its sign, so one that is zero stays so."""
    groups = tuple((name,) for name, value in values(start).items() if value)
    if not groups:
        raise InputError("the controller has nothing to learn: give its class attributes such as `kp = 4.0`")
    return Policy(start, groups, np.full(len(groups), LOG_STEP), in_logs=True)


def _gains(start: LawGains, default: LawGains, drifts: bool) -> Policy:
    """Only gains that act are searched. One that is far from our default takes longer steps."""
    names = [*_POSITION, *_OBSERVERS * start.observers]
    if isinstance(start, Backstepping):
        names += [*_ATTITUDE, "thrust_lag", "foresight", *["lead", "braking"] * start.feedforward]
        names += ["roll.observer pitch.observer", *_DRIFT * drifts] * start.observers
    else:
        names += ["angle_filter", "lag_share", "prediction"]
    now, usual = values(start), values(default)
    groups = tuple(group for group in map(tuple, map(str.split, names)) if now[group[0]])
    distances = [abs(math.log(usual[name] / now[name])) for name, *_ in groups]  # type: ignore[operator]
    return Policy(start, groups, LOG_STEP + 0.4 * np.array(distances), in_logs=True)
