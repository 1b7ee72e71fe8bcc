"""A controller node whose gains are guarded, or put on trial. Its parameters show the gains that fly."""

from collections.abc import Collection, Mapping
from typing import Any

from quad_control.control.guard import GainGuard
from quad_control.core.parameters import describe, updated, values
from quad_control.core.timing import STATUS_NS
from quad_control.core.vectors import Vec4
from quad_control.nodes.controller import ControllerNode
from quad_control.nodes.node import StackNode
from quad_control.safety.status import Status
from quad_control.stack.settings import Settings
from quad_control.trajectory.knots import Setpoint
from quad_control.vehicle.body import Body

SHOW_NS = 3 * STATUS_NS  # between updates of the parameters during a trial


class TrialNode(ControllerNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        settings = node.parameters.settings
        self.guard = GainGuard(self.controller, settings.vehicle)
        self.guard.model, self.guard.enabled = settings.model_after((), self.guard.model), settings.guarded
        self.trial = self.guard.trial
        self._doubts = list(self.guard.flaws())
        node.parameters.review_with(self._review, self.catch_up)
        self._shown, self._shown_at, self._showing = self.trial.gains, 0, False

    def step(self, sensed: Body, now: Setpoint, ahead: Setpoint, grounded: bool) -> Vec4:
        self.guard.paused = self.experimenting()
        return self.guard.step(self.node.now, sensed, now, ahead, grounded)

    def experimenting(self) -> bool:
        """Whether the vehicle may be moved on purpose, which is not the fault of the user's gains."""
        return bool(getattr(self.node.settings, "autotune", False))

    def on_status(self, status: Status) -> None:
        if status.episode != self._status.episode:
            self.trial.revert("the simulation was reset")
        super().on_status(status)
        self.guard.on_status(status)
        while self._doubts:
            self.node.say(f"check these gains: on the vehicle's model, {self._doubts.pop(0).description}")
        while self.guard.reverts:
            self.node.say(str(self.guard.reverts.pop(0)))
        due = not self.trial.running or status.stamp >= self._shown_at + SHOW_NS
        if due and self.trial.gains != self._shown:
            self._shown, self._shown_at = self.trial.gains, status.stamp
            self.show(values(self._shown))

    def on_change(self, changes: dict[str, Any], by_user: bool) -> None:
        self.guard.enabled = self.node.parameters.settings.guarded
        if not self._showing:
            self.on_users_change(changes)

    def on_users_change(self, changes: dict[str, Any]) -> None:
        """A scenario's events count as the user's, so that a flight can be flown again from its log."""
        if (gains := self._gains_after(changes)) is not None:
            self.guard.accept(gains)
            self._shown = self.gains()

    def objection(self, after: Settings, names: Collection[str]) -> str:
        """A reason of this kind of controller's own to refuse a change."""
        return ""

    def _gains_after(self, changes: Mapping[str, Any]) -> Any:
        """A change applies to the trusted gains: the rest of a set on trial was never verified."""
        trusted = self.trial.trusted
        ours = {name: value for name, value in changes.items() if name in describe(type(trusted))}
        return updated(trusted, ours) if ours else None

    def _review(self, after: Settings, names: Collection[str]) -> str:
        model = after.model_after(names, self.guard.model)
        if not self._showing:
            before = self.node.parameters.settings.values()
            changes = {name: value for name, value in after.values().items() if value != before[name]}
            trusted = self.trial.trusted
            gains = self._gains_after(changes) or trusted
            if why := self.objection(after, names) or after.refusal(trusted, gains, model):
                what = f"{len(names)} parameters" if len(names) > 1 else next(iter(names))
                self.node.say(refusal := f"refused to set {what}: {why}")
                return refusal
        self.guard.model = model
        return ""

    def show(self, wanted: Mapping[str, Any]) -> None:
        """Set parameters, without taking that for a user's change."""
        present = values(self.node.settings)
        self._showing = True
        try:
            if changes := {name: value for name, value in wanted.items() if value != present[name]}:
                self.node.parameters.set(changes)
        finally:
            self._showing = False
