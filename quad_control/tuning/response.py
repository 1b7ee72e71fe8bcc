"""One axis in closed loop on its model, with the sensitivities of its position to the gains."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import expm

from quad_control.control.pid import AxisGains, AxisModel, pid_axis
from quad_control.rollout.compiler import compiled

STEP = 0.02  # s
TIMES = STEP * np.arange(500)


class Loop:
    """The model, sampled, under the PID that flies: with its saturation, and without feed-forward."""

    def __init__(self, model: AxisModel) -> None:
        self._transition = np.ascontiguousarray(expm(model.rates() * STEP)[:4])
        self._delay = max(model.delay / STEP - 0.5, 0.0)  # the hold is the other half step

    def respond(self, gains: AxisGains, step: float, load: float) -> np.ndarray:
        """Rows over TIMES: the position, and its derivatives by kp, ki, kd and weight.

        At time zero the reference jumps by `step`, and `load` is added to the command.
        """
        rows = np.empty((5, len(TIMES)))
        _compiled()(gains, self._transition, self._delay, step, load, rows)
        return rows


@cache
def _compiled() -> Callable[..., Any]:
    return compiled(_respond)


def _respond(
    gains: AxisGains, transition: np.ndarray, delay: float, target: float, load: float, rows: np.ndarray
) -> None:
    """Index 0 of each array is a value, and 1 to 4 are its derivatives. The plant treats all five alike."""
    whole = int(delay)
    part = delay - whole
    states, integral = np.zeros((5, 4)), np.zeros(5)
    commands = np.zeros((5, rows.shape[1] + whole + 1))
    integral[1], integral[4] = -(1.0 - gains.weight) * target, gains.kp * target
    for tick in range(rows.shape[1]):
        error, rate, jump = target - states[0, 0], -states[0, 1], target if tick == 0 else 0.0
        command, after = pid_axis(gains, integral[0], error, rate, jump, 0.0, STEP)
        added = after - (integral[0] - gains.kp * (1.0 - gains.weight) * jump)
        saturated, free = abs(command) >= 1.0, abs(added - gains.ki * error * STEP) < 1e-12
        integral[0], commands[0, tick + whole + 1] = after, command + load
        for i in range(1, 5):
            direct = error if i == 1 else rate if i == 3 else 0.0
            wanted = direct + integral[i] - gains.kp * states[i, 0] - gains.kd * states[i, 1]
            commands[i, tick + whole + 1] = 0.0 if saturated else wanted
            if free:
                integral[i] += ((error if i == 2 else 0.0) - gains.ki * states[i, 0]) * STEP
            elif not saturated:  # it integrated just up to the limit
                integral[i] -= wanted
        for i in range(5):
            p, v, a, j = states[i, 0], states[i, 1], states[i, 2], states[i, 3]
            u = (1.0 - part) * commands[i, tick + 1] + part * commands[i, tick]
            rows[i, tick] = p
            for k in range(4):
                states[i, k] = (
                    transition[k, 0] * p
                    + transition[k, 1] * v
                    + transition[k, 2] * a
                    + transition[k, 3] * j
                    + transition[k, 4] * u
                )
