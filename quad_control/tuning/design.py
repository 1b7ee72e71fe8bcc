"""What the slow jobs hand back, and the push that verifies it. It needs nothing heavy."""

from typing import Any, NamedTuple

from quad_control.control.pid import AxisModels, Pid

VERIFY = 3.0  # s
KICK, KICK_EDGES = 0.15, (0.0, 0.6, 1.2)  # share of full stick; s at which it starts, turns and ends


def kick(time: float) -> float:
    """The load that is added to every command while new gains are verified."""
    passed = sum(time >= edge for edge in KICK_EDGES)
    return 0.0 if passed in (0, len(KICK_EDGES)) else KICK if passed % 2 else -KICK


class Design(NamedTuple):
    gains: Pid
    model: AxisModels
    objection: str  # why these gains should not fly; empty if they may
    poor_fit: bool  # more flight might answer the objection
    expected_error: float  # m RMS under the kick, in the gusts that the fit saw
    residuals: list[float]  # of each axis's fit
    details: dict[str, Any]  # for the report, by axis
    no_better: bool = False  # on a good fit, the old gains do as well on every axis
