"""The `backstepping` node. It also publishes what its observers estimate."""

from geometry_msgs.msg import Vector3Stamped, WrenchStamped
from std_msgs.msg import Float64

from quad_control.control.estimates import estimates_of
from quad_control.core.timing import SECOND, STATUS_NS
from quad_control.nodes.controller import ControllerNode
from quad_control.nodes.messages import fill_xyz, header
from quad_control.nodes.node import StackNode

OVERPOWERED = SECOND  # of asking for more than the vehicle has, before the user is told


class BacksteppingNode(ControllerNode):
    def __init__(self, node: StackNode) -> None:
        super().__init__(node)
        self._disturbance = node.wiring.publisher("disturbance_estimate", WrenchStamped, ["recorder"])
        self._wind = node.wiring.publisher("wind_estimate", Vector3Stamped, ["recorder"])
        self._mass = node.wiring.publisher("mass_estimate", Float64, ["recorder"])
        self._due = self._coping_at = self._warned_at = 0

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
