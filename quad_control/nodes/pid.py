"""The `pid` node, with the tuner in it."""

import time
from concurrent.futures import Future
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from quad_control.control.pid import Pid
from quad_control.core.events import parse_events
from quad_control.core.parameters import describe, values
from quad_control.core.vectors import Vec4
from quad_control.logs.records import TUNING_FAILED, Task
from quad_control.nodes import signals
from quad_control.nodes.messages import record_message
from quad_control.nodes.node import StackNode
from quad_control.nodes.trials import TrialNode
from quad_control.nodes.wiring import LATCHED, POLL
from quad_control.safety.status import Status
from quad_control.trajectory.knots import Setpoint
from quad_control.tuning.methods import make_tuner
from quad_control.tuning.settings import PidSettings
from quad_control.tuning.tuner import Tick, Tuner
from quad_control.tuning.worker import JobError, Worker
from quad_control.vehicle.body import Body

RESTARTING = {
    "method",
    "optimizer",
    "max_sensitivity",
    "box",
    "tuning_time",
}  # a tuner starts afresh on these


class PidNode(TrialNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        listeners = ["recorder", *(["mission"] if node.session.task == "tune" else [])]
        self._task = node.wiring.publisher("task", DiagnosticArray, listeners, LATCHED)
        self._tuner: Tuner | None = None
        self._worker: Worker | None = None
        self._saving: tuple[Task, Future[str]] | None = None
        self._waited_for = node.session.task == "tune"  # the mission lands at the first finished Task

    def gains(self) -> Pid:
        return self.node.settings.gains

    def run(self) -> None:
        events = parse_events(self.node.parameters.settings.common.events)
        try:
            if self.node.settings.autotune or any("autotune" in map(str.lower, e.changes) for e in events):
                self._worker = Worker(self.node.session.lockstep)
                while not (self._worker.ready.done() or signals.received):
                    time.sleep(POLL)
            super().run()
        finally:
            if self._worker:
                self._worker.close()

    def step(self, sensed: Body, now: Setpoint, ahead: Setpoint, grounded: bool) -> Vec4:
        command = super().step(sensed, now, ahead, grounded)
        return self._tuner.step(Tick(self.node.now, sensed, now, command)) if self._tuner else command

    def on_status(self, status: Status) -> None:
        if self.node.settings.autotune and not self._tuner:
            self._worker = self._worker or Worker(self.node.session.lockstep)
            if self._worker.ready.done():
                settings = self.node.settings._replace(gains=self.trial.gains)
                self._tuner = make_tuner(settings, self.trial, self._worker)
                if error := self._worker.ready.exception():
                    self._tuner.stop(str(error))
        if self._tuner and self._worker:
            self._tuner.on_status(status)
            self._pass_on(self._tuner, self._worker)
        elif self._waited_for and not self.node.settings.autotune:
            self._waited_for = False
            result = {"gains": None, "tuning_s": 0.0, "accepted": False, "reason": "autotune is off"}
            self._publish(Task(status.stamp, "declined", 1.0, True, TUNING_FAILED, result))
        if self._saving and self._worker and (status.ended or self._worker.done(self._saving[1])):
            self._announce(*self._saving)
        super().on_status(status)

    def on_users_change(self, changes: dict[str, Any]) -> None:
        tuner = self._tuner
        if tuner and (set(changes) & set(describe(Pid)) or changes.get("autotune") is False):
            tuner.release(f"{next(iter(changes))} was set")
        elif tuner and set(changes) & RESTARTING and not tuner.finished:
            self.trial.revert("the tuning starts again")
            self._tuner = None
        super().on_users_change(changes)

    def _pass_on(self, tuner: Tuner, worker: Worker) -> None:
        for task in tuner.reports:
            if note := (task.details or {}).get("note"):
                self.node.say(f"tuning: {note}")
            if task.finished:
                self._conclude(tuner, worker, task)
            else:
                self._publish(task)
        tuner.reports.clear()

    def _conclude(self, tuner: Tuner, worker: Worker, task: Task) -> None:
        self._tuner, self._waited_for = None, False
        settings: PidSettings = self.node.settings._replace(gains=self.trial.gains, autotune=False)
        if tuner.accepted:
            settings = settings._replace(model=tuner.model)
            self._saving = (task, worker.submit("save", self.node.session.out, settings))
        else:
            self.node.say(f"not tuned, and the gains are as they were: {(task.result or {})['reason']}")
            self._publish(task)
        self.show(values(settings))

    def _announce(self, task: Task, saved: Future[str]) -> None:
        self._saving, result = None, dict(task.result or {})
        try:
            result["gains"] = saved.result()
            which = "the old gains are the best; they" if result["unchanged"] else "the gains"
            self.node.say(f"tuned: {which} are in use, and in {result['gains']}")
        except JobError as error:
            self.node.say(f"tuned, but not saved ({error}): use `quad param save pid`")
            result["reason"] = f"the gains could not be saved: {error}"
            task = task._replace(outcome=TUNING_FAILED)
        self._publish(task._replace(stamp=self.node.now, result=result))

    def _publish(self, task: Task) -> None:
        if self.node.session.task != "tune":  # a tuning on the side does not decide the flight's outcome
            task = task._replace(outcome="")
        self._task.publish(record_message(task, "pid", task.phase))


def run(node: StackNode) -> None:
    PidNode(node).run()
