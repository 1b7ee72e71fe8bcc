"""What the `pid` and `backstepping` nodes share: each `odom` is answered with one command."""

import math
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3Stamped, WrenchStamped
from nav_msgs.msg import Odometry
from trajectory_msgs.msg import MultiDOFJointTrajectory

from quad_control.control.live import LiveController, is_grounded
from quad_control.control.saturation import SaturationMonitor
from quad_control.core.timing import SECOND, STATUS_NS
from quad_control.core.vectors import ZERO4, Vec4, sub, xyz
from quad_control.logs.records import stamp_of
from quad_control.nodes.messages import body_of, fill_twist, fill_wrench, fill_xyz, restamp
from quad_control.nodes.node import Follower, StackNode
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.odometry import OdometryGuard
from quad_control.safety.status import State, Status
from quad_control.trajectory.blocks import knots_of
from quad_control.trajectory.knots import Setpoint, Track
from quad_control.vehicle.body import Body


class ControllerNode:
    def __init__(self, node: StackNode) -> None:
        self.node, session, wiring = node, node.session, node.wiring
        self.controller = self.make_controller()
        self._external = session.plant == "external"
        self._guard, self._track, self._status = OdometryGuard(), Track(), Status(0)
        self._waiting: tuple[int, Body] | None = None  # the odom that has not been answered
        self._started_at = -1  # the hand-over that the controller's state belongs to
        self._handover = self._status  # the status that announced the latest one
        self._last: Vec4 = ZERO4
        self._saturation = SaturationMonitor(node.parameters.settings.vehicle)
        listeners = [session.host, "recorder"]
        self._message: Any = WrenchStamped() if session.wrench else TwistStamped()
        self._command = wiring.publisher(
            "cmd_wrench" if session.wrench else "cmd_vel_stamped", type(self._message), listeners
        )
        self._plain = None if session.wrench else wiring.publisher("cmd_vel", Twist, listeners)
        self._error, self._error_message = (
            wiring.publisher("tracking_error", Vector3Stamped, ["recorder"]),
            Vector3Stamped(),
        )
        self._message.header.frame_id, self._error_message.header.frame_id = node.body_frame, node.odom_frame
        self.follower = Follower(node, self.on_status)
        self._take_reference = wiring.subscribe(
            "reference", MultiDOFJointTrajectory, self._on_reference, ["mission"], LATCHED, wakes=True
        )
        self._take_odom = wiring.listen("odom", Odometry, self._on_odom, ["plant"], wakes=True)
        node.on_change = self.on_change

    def gains(self) -> Any:
        """The control law's part of the node's parameters."""
        return self.node.parameters.settings.gains

    def make_controller(self) -> Any:
        return LiveController(self.gains())

    def on_change(self, changes: dict[str, Any], by_user: bool) -> None:
        self.controller.fade_to(self.gains())

    def on_status(self, status: Status) -> None:
        if status.episode != self._status.episode:
            self._guard = OdometryGuard()
        if status.engaged_at != self._status.engaged_at or not self._status.engaged:
            self._handover = status
        self._status = status

    def step(self, sensed: Body, now: Setpoint, ahead: Setpoint, grounded: bool) -> Vec4:
        return self.controller.step(self.node.now, sensed, now, ahead, grounded)

    def after_command(self) -> None:
        """Work that can wait until the command is out."""

    def run(self) -> None:
        self.follower.run(self._answer)
        self.follower.part()

    def catch_up(self) -> None:
        """Answer the newest odom now, so that a queue of parameter requests cannot starve the vehicle."""
        if not self.node.session.lockstep:
            self._take_reference()
            self._take_odom()
            self._answer()

    def _on_reference(self, message: MultiDOFJointTrajectory) -> None:
        if block := knots_of(message):
            self._track.extend(*block)
        else:
            self.node.say(
                "a reference block was empty, out of order or not finite, and is ignored", every=10.0
            )

    def _on_odom(self, message: Odometry) -> None:
        stamp, body = stamp_of(message.header.stamp), body_of(message)
        if body and self._external:
            if self._guard.jumped and self._status.state.down:
                self._guard = OdometryGuard()
            if stamp == self._guard.stamp and not self._waiting and self.node.session.wrench:
                self._send(stamp, self._last)  # a simulator that asks again has lost the answer
            body = self._guard.passed(stamp, body)
        if body:
            self._waiting = (stamp, body)

    def _answer(self) -> None:
        if not self._waiting:
            return
        (stamp, sensed), status, node = self._waiting, self._status, self.node
        if node.session.lockstep and stamp >= status.stamp + STATUS_NS:
            return  # the status for this tick is still on its way
        if not status.engaged or stamp < status.engaged_at:
            self._waiting = None
            if self._external and node.session.wrench:
                self._send(stamp, ZERO4 if status.state.down else self._last)
            return
        ahead = stamp + round(self.controller.lookahead * SECOND)
        if not (self._track.covers(ahead) and self._has_started(self._handover, stamp, sensed)):
            return
        self._waiting, node.now = None, stamp
        node.run_events(stamp, status.episode)
        now = self._track.at(stamp)
        grounded = is_grounded(status, sensed)
        try:
            command = self.step(sensed, now, self._track.at(ahead) if ahead > stamp else now, grounded)
        except (ArithmeticError, ValueError):  # where compiled code would give NaN
            command = (math.nan,) * 4
        if self._external and not all(map(math.isfinite, command)):
            return  # no plant of ours stands between this and the motors
        self._send(stamp, command)
        fill_xyz(self._error_message.vector, sub(xyz(now.position), sensed.position))
        self._error.publish(restamp(self._error_message, stamp))
        self._track.forget_before(min(stamp, status.stamp))  # the next status may date a hand-over from then
        shortfall = getattr(self.controller.state, "shortfall", 0.0)
        if status.state is State.FLYING and (news := self._saturation.add(stamp, sensed, command, shortfall)):
            node.say(news)
        self.after_command()

    def _has_started(self, status: Status, stamp: int, sensed: Body) -> bool:
        """After a hand-over, wait for a reference that starts at the vehicle: an older one may linger."""
        if self._started_at != status.engaged_at:
            if math.dist(self._track.at(status.engaged_at).position[:3], status.pose[:3]) > 1e-6:
                return False
            self._started_at = status.engaged_at
            self.controller.start(stamp, sensed, self._track.at(stamp), status.applied)
        return True

    def _send(self, stamp: int, command: Vec4) -> None:
        self._last = command
        if self._plain:
            fill_twist(self._message.twist, command)
        else:
            fill_wrench(self._message.wrench, command)
        self._command.publish(restamp(self._message, stamp))
        if self._plain:
            self._plain.publish(self._message.twist)
