"""The `backstepping` node. It also publishes what its observers estimate."""

from collections.abc import Collection

from geometry_msgs.msg import Vector3Stamped, WrenchStamped
from std_msgs.msg import Float64

from quad_control.control.estimates import estimates_of
from quad_control.core.errors import InputError
from quad_control.core.timing import STATUS_NS
from quad_control.learning.policy_file import believed_airframe, check_learned_for
from quad_control.nodes.learner_pupil import PupilNode
from quad_control.nodes.messages import fill_xyz, header
from quad_control.nodes.node import StackNode
from quad_control.stack.settings import Settings


class BacksteppingNode(PupilNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        self._disturbance = node.wiring.publisher("disturbance_estimate", WrenchStamped, ["recorder"])
        self._wind = node.wiring.publisher("wind_estimate", Vector3Stamped, ["recorder"])
        self._mass = node.wiring.publisher("mass_estimate", Float64, ["recorder"])
        self._due = 0
        self._airframe = believed_airframe(node.session.known_vehicle, self.gains())

    def objection(self, after: Settings, names: Collection[str]) -> str:
        session = self.node.session
        try:
            if "learned_for" in names:
                check_learned_for(
                    after.own, session.known_vehicle, self._airframe if session.lockstep else None
                )
        except InputError as error:
            return str(error)
        return ""

    def after_command(self) -> None:
        node, now = self.node, self.node.now
        if now < self._due:
            return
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
