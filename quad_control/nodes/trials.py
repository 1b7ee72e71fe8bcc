"""A controller node whose gains can be put on trial. Its parameters show the gains that fly."""

from collections.abc import Mapping
from typing import Any

from quad_control.control.trial import Trial
from quad_control.core.parameters import updated, values
from quad_control.core.timing import STATUS_NS
from quad_control.core.vectors import Vec4
from quad_control.nodes.controller import ControllerNode
from quad_control.nodes.node import StackNode
from quad_control.safety.status import Status
from quad_control.trajectory.knots import Setpoint
from quad_control.vehicle.body import Body

SHOW_NS = 3 * STATUS_NS  # between updates of the parameters during a trial


class TrialNode(ControllerNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        self.trial = Trial(self.controller)
        self._shown, self._shown_at, self._showing = self.trial.gains, 0, False

    def step(self, sensed: Body, now: Setpoint, ahead: Setpoint, grounded: bool) -> Vec4:
        self.trial.watch(self.node.now, sensed, now)
        return super().step(sensed, now, ahead, grounded)

    def on_status(self, status: Status) -> None:
        if status.episode != self._status.episode:
            self.trial.revert("the simulation was reset")
        super().on_status(status)
        self.trial.on_status(status)
        due = not self.trial.running or status.stamp >= self._shown_at + SHOW_NS
        if due and self.trial.gains != self._shown:
            self._shown, self._shown_at = self.trial.gains, status.stamp
            self.show(values(self._shown))

    def on_change(self, changes: dict[str, Any], by_user: bool) -> None:
        if not self._showing:
            self.on_users_change(changes)

    def on_users_change(self, changes: dict[str, Any]) -> None:
        """It applies to the trusted gains: the rest of a set on trial was never verified."""
        trusted = self.trial.trusted
        names = values(trusted)
        if ours := {name: value for name, value in changes.items() if name in names}:
            self.trial.overrule(updated(trusted, ours))
            self._shown = self.gains()

    def show(self, wanted: Mapping[str, Any]) -> None:
        """Set parameters, without taking that for a user's change."""
        present = values(self.node.settings)
        self._showing = True
        try:
            if changes := {name: value for name, value in wanted.items() if value != present[name]}:
                self.node.parameters.set(changes)
        finally:
            self._showing = False
