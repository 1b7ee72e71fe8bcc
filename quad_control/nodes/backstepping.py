"""The `backstepping` node. It also publishes what its observers estimate."""

import time
from typing import Any

from geometry_msgs.msg import Vector3Stamped, WrenchStamped
from rcl_interfaces.msg import SetParametersResult
from std_msgs.msg import Float64

from quad_control.control.estimates import estimates_of
from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND, STATUS_NS
from quad_control.learning.policy_file import believed_airframe, check_learned_for
from quad_control.nodes.learner_pupil import PupilNode
from quad_control.nodes.messages import fill_xyz, header
from quad_control.nodes.node import StackNode

OVERPOWERED = SECOND  # of asking for more than the vehicle has, before the user is told
SAME_FILE = 1.0  # s within which the next parameter is taken to be from the same file


class BacksteppingNode(PupilNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        self._disturbance = node.wiring.publisher("disturbance_estimate", WrenchStamped, ["recorder"])
        self._wind = node.wiring.publisher("wind_estimate", Vector3Stamped, ["recorder"])
        self._mass = node.wiring.publisher("mass_estimate", Float64, ["recorder"])
        self._due = self._coping_at = self._warned_at = 0
        self._refusal, self._refused_at = "", 0.0
        self._airframe = believed_airframe(node.session.known_vehicle, self.gains())
        node.ros.add_on_set_parameters_callback(self._check_policy)

    def _check_policy(self, parameters: list[Any]) -> SetParametersResult:
        """`ros2 param load` goes on after a refusal, so the gains behind a wrong label are refused too."""
        if self._showing:
            return SetParametersResult(successful=True)
        session = self.node.session
        for parameter in parameters:
            if parameter.name == "learned_for":
                settings = self.node.settings._replace(learned_for=str(parameter.value))
                try:
                    check_learned_for(
                        settings, session.known_vehicle, self._airframe if session.lockstep else None
                    )
                    self._refusal = ""
                except InputError as error:
                    self._refusal, self._refused_at = str(error), time.monotonic()
                    self.node.say(self._refusal)
        if self._refusal and time.monotonic() < self._refused_at + SAME_FILE:
            self._refused_at = time.monotonic()
            return SetParametersResult(successful=False, reason=self._refusal)
        return SetParametersResult(successful=True)

    def after_command(self) -> None:
        node, now = self.node, self.node.now
        if now < self._due:
            return
        if self.controller.state.shortfall < 0.1 or now > self._due + STATUS_NS:
            self._coping_at = now
        elif now - self._coping_at > OVERPOWERED and self._coping_at >= self._warned_at:
            self._warned_at = now
            node.say(
                "the wind is beyond the vehicle's authority: keeping the height, and giving way sideways"
            )
        self._due = now + STATUS_NS
        estimates = estimates_of(
            self.controller.gains, self.controller.state, node.session.known_vehicle.airframe.mass
        )
        disturbance, wind = (
            WrenchStamped(header=header(now, node.odom_frame)),
            Vector3Stamped(header=header(now, node.odom_frame)),
        )
        fill_xyz(disturbance.wrench.force, estimates.force)
        fill_xyz(disturbance.wrench.torque, estimates.torque)
        fill_xyz(wind.vector, estimates.wind)
        self._disturbance.publish(disturbance)
        self._wind.publish(wind)
        self._mass.publish(Float64(data=estimates.mass))


def run(node: StackNode) -> None:
    BacksteppingNode(node).run()
