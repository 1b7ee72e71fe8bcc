"""The figures of a step response."""

from typing import NamedTuple

import numpy as np

from quad_control.core.timing import TICK

BAND = 0.02  # of the step


class StepFigures(NamedTuple):
    overshoot: float  # share of the step
    settling: float  # s until it stays within BAND; the whole flight if it never does
    itae: float  # m s²
    final_error: float  # m, the mean over the last second


def step_figures(positions: np.ndarray, start: float, goal: float) -> StepFigures:
    """`positions` holds one value for each tick from the step on."""
    error, times = (positions - goal) / (goal - start), TICK * np.arange(len(positions))
    outside = np.flatnonzero(~(np.abs(error) <= BAND))
    return StepFigures(
        max(float(error.max()), 0.0),
        float(times[outside[-1]]) + TICK if len(outside) else 0.0,
        float(times @ np.abs(positions - goal)) * TICK,
        abs(float(np.mean(positions[times > times[-1] - 1.0])) - goal),
    )
