"""The safety code for `--plant external`, in the mission's process.

It cannot stand between a controller and the vehicle. It can take the controller off, and speak in its place.
"""

import math
import time

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Empty

from quad_control.core.timing import SECOND
from quad_control.core.vectors import Vec4
from quad_control.logs.records import stamp_of
from quad_control.nodes.messages import body_of, fill_twist, restamp
from quad_control.nodes.node import StackNode
from quad_control.nodes.realtime import RealTimePlant
from quad_control.safety.odometry import OdometryGuard
from quad_control.safety.status import Authority, State
from quad_control.safety.supervisor import ODOM_LIFE, Supervisor, Vitals
from quad_control.safety.touchdown import Touchdown
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Mode, Order

WRENCH_KNOWN = 2.0  # s after the last cmd_wrench, from which the vehicle must be setting its own thrust
DEEP = 2.0  # m under the take-off point, at which a landing that goes on is worth a word
REMINDER = 0.5  # s between repeats of ardrone/takeoff and ardrone/land
OURS = "mission"  # the frame_id that marks a command as sent in the controller's place


class ExternalPlant(RealTimePlant):
    def __init__(self, node: StackNode) -> None:
        self._by_wrench = node.session.wrench
        vehicle = node.session.known_vehicle
        supervisor = Supervisor(
            node.settings.safety,
            vehicle,
            expects_commands=node.session.controller != "none",
            controller_lifts=self._by_wrench,
            controller_lands=self._by_wrench,
        )
        super().__init__(node, supervisor)
        wiring = node.wiring
        self._guard, self._body = OdometryGuard(), Body()
        self._touchdown, self._heard_at = Touchdown(vehicle.airframe.mass), -math.inf
        self._thrust, self._thrust_at = 0.0, -math.inf  # the last that the vehicle was sent
        self._told: tuple[Mode, float] = (Mode.OFF, 0.0)
        self._answered_odom, self._odoms = -1, 0
        wiring.listen("odom", Odometry, self._on_odom, wakes=True)
        if not self._by_wrench:
            self._requests = {
                Mode.TAKE_OFF: wiring.publisher("ardrone/takeoff", Empty),
                Mode.LAND: wiring.publisher("ardrone/land", Empty),
            }
            self._plain, self._stamped = (
                wiring.publisher("cmd_vel", Twist),
                wiring.publisher("cmd_vel_stamped", TwistStamped),
            )
            self._twist = TwistStamped()
            self._twist.header.frame_id = OURS

    def _on_odom(self, message: Odometry) -> None:
        stamp, body = stamp_of(message.header.stamp), body_of(message)
        if body is None:
            self.node.say("odom is not finite, or its quaternion is not a rotation", every=10.0)
        elif body := self._guard.passed(stamp, body):
            self._body, self._heard_at, self._odoms = body, time.monotonic(), self._odoms + 1
            self._follow_height(body)
        if self._guard.jumped and self.supervisor.state.down:
            self._guard = OdometryGuard()  # on the ground, the new frame is as good as the old
        elif self._guard.jumped:
            self.supervisor.land("odom_jumped", "odom jumped farther than the vehicle can have moved")

    def _follow_height(self, body: Body) -> None:
        now, touchdown, supervisor = self.seconds(), self._touchdown, self.supervisor
        thrust = self._thrust if now - self._thrust_at < WRENCH_KNOWN else None
        touchdown.update(now, body, supervisor.state, thrust)
        if touchdown.hit:
            supervisor.land("crashed", "it stopped dead, as in an impact")
        if supervisor.state is State.LANDING and body.position[2] < touchdown.ground - DEEP:
            below = touchdown.ground - body.position[2]
            self.node.say(
                f"still descending, {below:.0f} m under the take-off point: no ground yet", every=10.0
            )

    def command(self, mode: Mode, values: Vec4) -> None:
        super().command(mode, values)
        if mode is Mode.WRENCH and all(map(math.isfinite, values)):
            self._thrust, self._thrust_at = values[0], self.seconds()

    def _on_stamped(self, message: TwistStamped) -> None:
        if message.header.frame_id != OURS:
            super()._on_stamped(message)

    def _on_plain(self, twist: Twist) -> None:
        """Anyone's plain cmd_vel goes straight to the vehicle, and cannot be told from this node's own."""

    def stamp(self) -> int:
        return max(self._guard.stamp, 0)

    def seconds(self) -> float:
        """The vehicle's own time: a simulator that pauses has not been left without commands."""
        return self.stamp() / SECOND

    def takeoff(self) -> str | None:
        # A simulator that waits for answers advances only once its topics are matched both ways.
        if time.monotonic() - self._heard_at > ODOM_LIFE or self._odoms < 2:
            publishers = self.node.ros.count_publishers("odom")
            return (
                "odom is silent, or its stamps do not advance"
                if publishers
                else "nothing publishes odom in this ROS domain and namespace"
            )
        if self._by_wrench and self._ours and self.answered < 0:
            return "the controller has not answered odom"
        if not self.heard.get("recorder"):
            return "the recorder has not heard odom"
        return super().takeoff()

    def cut_motors(self) -> str | None:
        return (
            super().cut_motors()
            if self._by_wrench
            else "an external cmd_vel vehicle's motors are its own driver's to cut"
        )

    def vitals(self) -> Vitals:
        body, age = self._body, time.monotonic() - self._heard_at
        touchdown, down = self._touchdown, self._touchdown.down
        if age > self._guard.PATIENCE and self.supervisor.state is State.LANDING:
            self.end()
            down = True
        return Vitals(body, None, touchdown.risen, down, touchdown.overturned, age, touchdown.ground)

    def apply(self, order: Order) -> None:
        if self._by_wrench:
            return
        mode, now = order.mode, time.monotonic()
        if mode in self._requests and (mode is not self._told[0] or now > self._told[1] + REMINDER):
            self._requests[mode].publish(Empty())
            self._told = (mode, now)
        if self._answered_odom == self.node.now and now - self._heard_at < ODOM_LIFE:
            return
        self._answered_odom = self.node.now
        self.publish_applied(order)
        if (
            self.node.session.controller == "none"
            and self.supervisor.engaged
            and self.supervisor.authority is not Authority.FAILSAFE
        ):
            return
        if self.supervisor.authority is not Authority.CONTROLLER:
            self._send(order.command)

    def _send(self, sticks: Vec4) -> None:
        self._plain.publish(fill_twist(self._twist.twist, sticks))
        self._stamped.publish(restamp(self._twist, self.node.now))
