"""A controller's side of learning: it shakes, flies candidates and puts a policy on trial when asked."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from quad_control.control.trial import Stage
from quad_control.core.parameters import updated, values
from quad_control.core.timing import SECOND
from quad_control.core.vectors import Vec4, up_axis
from quad_control.identify.excitation import Shake, upset
from quad_control.learning.offers import EPISODE, SHAKE, TRIAL, Answer, Offer
from quad_control.logs.records import record_of
from quad_control.nodes.messages import record_message
from quad_control.nodes.node import StackNode
from quad_control.nodes.trials import TrialNode
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.status import Status
from quad_control.trajectory.knots import Setpoint
from quad_control.vehicle.body import Body

# Two stretches of a flight differ in path and gusts, so only a clearly larger error rejects a policy.
SLACK, LEAST_ERROR = 1.5, 0.01  # a factor, and metres


class PupilNode(TrialNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        self._offered: Offer | None = None  # until it takes effect
        self._tried: Offer | None = None
        self._shake: Shake | None = None
        self._shaken_at = 0
        if node.session.task == "learn":
            node.wiring.subscribe("policy", DiagnosticArray, self._on_offer, ["learner"], LATCHED, wakes=True)
            self._answers = node.wiring.publisher("policy/answer", DiagnosticArray, ["learner"], LATCHED)
            flown = node.wiring.publisher("policy/flown", DiagnosticArray, qos=LATCHED)
            flown.publish(record_message(Offer(0, "flown", values(self.gains())), node.name))

    def _on_offer(self, message: DiagnosticArray) -> None:
        offer = record_of(Offer, message)
        if offer.action == EPISODE and self.node.session.lockstep:
            self._answer_with(Answer(offer.stamp, True))
        self._offered = offer

    def _answer_with(self, answer: Answer) -> None:
        self._answers.publish(record_message(answer, self.node.name))

    def _gains_in(self, offer: Offer) -> Any:
        settings = updated(self.node.settings, offer.parameters)
        return getattr(settings, "gains", settings)

    def on_status(self, status: Status) -> None:
        offer = self._offered
        if offer and offer.action == EPISODE and status.episode != self._status.episode:
            self._offered = None
            self.trial.overrule(self._gains_in(offer))
            self.show(offer.parameters)
        super().on_status(status)
        if not status.engaged:
            self._shake = None
        if self._tried and not self.trial.running:
            kept = self.trial.stage is Stage.KEPT
            if kept:
                self.show(self._tried.parameters)
            self._answer_with(Answer(self._tried.stamp, kept, self.trial.reason))
            self._tried = None

    def _take_up(self, offer: Offer) -> None:
        session = self.node.session
        if offer.action == SHAKE:
            self._shake = Shake(session.limits, session.wrench, offer.seconds, offer.strength)
            self._shaken_at = self.node.now
        else:
            self.trial.begin(self._gains_in(offer), offer.seconds)
            self.trial.allowed = SLACK * self.trial.allowed + LEAST_ERROR
            self._tried = offer

    def experimenting(self) -> bool:
        return self._shake is not None and self.node.now - self._shaken_at < self._shake.duration * SECOND

    def step(self, sensed: Body, now: Setpoint, ahead: Setpoint, grounded: bool) -> Vec4:
        offer, stamp = self._offered, self.node.now
        if offer and offer.action in (SHAKE, TRIAL) and stamp >= offer.stamp:
            self._offered = None
            self._take_up(offer)
        time = (stamp - self._shaken_at) / SECOND
        if self._shake and self.experimenting():
            if upset(sensed):
                self._shake = None
                self.node.say("the shake upset the vehicle, and was stopped")
            else:
                up = up_axis(sensed.attitude)
                now, ahead = (
                    self._shake.added(now, time, up),
                    self._shake.added(ahead, time + self.controller.lookahead, up),
                )
        return super().step(sensed, now, ahead, grounded)
