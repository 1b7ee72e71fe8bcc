"""The bridge to an AR.Drone 2.0 as the plant."""

import sys
import time
from contextlib import ExitStack
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import BatteryState, Imu

from quad_control.ardrone.driver import Driver
from quad_control.ardrone.estimator import Estimator
from quad_control.ardrone.intent import Phase
from quad_control.ardrone.link import Link
from quad_control.ardrone.navdata import Navdata
from quad_control.core.parameters import values
from quad_control.core.timing import SECOND
from quad_control.logs.records import stamp_of
from quad_control.nodes.messages import fill_quaternion, fill_xyz, header, restamp
from quad_control.nodes.node import SILENCE, StackNode
from quad_control.nodes.odometry import OdometryOut
from quad_control.nodes.realtime import RealTimePlant
from quad_control.safety.supervisor import STICKS_LIFE, Vitals
from quad_control.stack.plants import BridgeSettings
from quad_control.trajectory.blocks import xyz_of
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Order

LAST_RESORT = 20.0  # s that a failing bridge waits for its landing


class Bridge(RealTimePlant):
    def __init__(self, node: StackNode, ip: str, at_port: int, navdata_port: int) -> None:
        self.node, session = node, node.session
        self._estimator = Estimator(self.settings.estimator)
        self._driver = Driver(
            session.known_vehicle, self.settings.safety, self._estimator, session.controller != "none"
        )
        super().__init__(node, self._driver.supervisor)
        sys.setswitchinterval(0.0005)  # so that no thread waits 5 ms for another
        wiring = node.wiring
        self._epoch = time.time_ns() - time.monotonic_ns()  # stamps follow the steady clock from here on
        self._notes_said: set[str] = set()
        self._odom = OdometryOut(node, "odom", alias="ardrone/odometry")
        self._imu, self._imu_message = (
            wiring.publisher("ardrone/imu", Imu, ["recorder"]),
            Imu(header=header(0, node.body_frame)),
        )
        self._battery = wiring.publisher("battery", BatteryState, ["recorder"])
        wiring.listen("external_pose", PoseStamped, self._on_pose, wakes=True)
        self.link = Link(ip, at_port, navdata_port, values(self.settings.limits), self._on_navdata)
        self._link_status = self.link.status()
        node.on_change = self.on_change

    @property
    def settings(self) -> BridgeSettings:
        return self.node.settings

    def on_change(self, changes: dict[str, Any], by_user: bool) -> None:
        self.link.set_limits(values(self.settings.limits))

    def stamp(self) -> int:
        return self._epoch + time.monotonic_ns()

    def accepts(self, stamp: int) -> bool:
        """A simulation's stamps are decades off, so none of its commands passes."""
        age = (self.stamp() - stamp) / SECOND
        if self._ours and 0.0 <= age < SILENCE:
            self.loop_timing.command(age)
        if not (fresh := abs(age) < STICKS_LIFE):
            self.node.say("ignoring cmd_vel_stamped: its stamp is not that of a recent odom", every=10.0)
        return fresh

    def _on_navdata(self, navdata: Navdata, arrival: float) -> None:
        """On the link's own thread."""
        if estimate := self._estimator.update(navdata, arrival):
            body, stamp = Body(*estimate[:4]), self._epoch + round(arrival * SECOND)
            self._odom.publish(stamp, body)
            self._driver.receive(estimate, arrival)
            if estimate.acceleration:
                imu = restamp(self._imu_message, stamp)
                fill_quaternion(imu.orientation, body.attitude)
                fill_xyz(imu.angular_velocity, body.rates)
                fill_xyz(imu.linear_acceleration, estimate.acceleration)
                self._imu.publish(imu)

    def _on_pose(self, message: PoseStamped) -> None:
        stamp, q = stamp_of(message.header.stamp), message.pose.orientation
        self._estimator.external_pose(
            xyz_of(message.pose.position),
            (q.x, q.y, q.z, q.w),
            (stamp - self._epoch) / SECOND if stamp else None,
            time.monotonic(),
        )

    def takeoff(self) -> str | None:
        settings = self.settings
        if self.crowded():
            return "another plant is running in this ROS domain and namespace"
        needs_pose = settings.require_pose or self.node.ros.count_publishers("external_pose") > 0
        refusal = self._driver.refusal(
            self.link.status(), needs_pose, settings.land_battery, time.monotonic()
        )
        return refusal or self.link.takeoff() or super().takeoff()

    def cut_motors(self) -> str | None:
        self.link.cut_motors()
        self.supervisor.land("motors_cut", "the user cut the motors")
        return None

    def clear_emergency(self) -> str | None:
        return self.link.clear_emergency()

    def flat_trim(self) -> str | None:
        return self.link.flat_trim()

    def vitals(self) -> Vitals:
        link = self._link_status = self.link.status()
        if link.warning:
            self.node.say(link.warning, every=30.0)
        for note in link.notes:
            if note not in self._notes_said:
                self._notes_said.add(note)
                self.node.say(note)
        return self._driver.vitals(link, self.settings.land_battery, time.monotonic())

    def apply(self, order: Order) -> None:
        if self._driver.apply(order, self._link_status, time.monotonic(), self.link.command, self.link.land):
            self.node.now = self.stamp()
            self.publish_applied(order)

    def diagnose(self) -> dict[str, str]:
        link = self._link_status
        if link.battery is not None:
            unknown = dict.fromkeys(
                ("voltage", "temperature", "current", "charge", "capacity", "design_capacity"), float("nan")
            )
            self._battery.publish(
                BatteryState(
                    header=header(self.node.now, self.node.body_frame),
                    percentage=link.battery / 100,
                    present=True,
                    **unknown,
                )
            )
        pose = self._estimator.pose_problem(time.monotonic())
        return {
            "link": link.problem or link.warning or "connected",
            "navdata rate (Hz)": f"{link.navdata_rate:.0f}",
            "navdata loss (%)": f"{100 * link.navdata_loss:.0f}",
            "navdata age (s)": f"{link.navdata_age:.2f}",
            "battery (%)": str(link.battery),
            "external pose": pose or "in use",
            "external pose lag (s)": f"{self._estimator.pose_lag:.3f}",
            "external pose clock offset (s)": f"{self._estimator.clock_offset:.3f}",
            "faults": "; ".join(link.faults),
        }

    def fly(self) -> None:
        """Whatever ends the loop, the drone is not left in the air."""
        with ExitStack() as ending:
            ending.callback(self.link.close)
            self.connect()
            ending.push(lambda failure, *_: self._come_down() if failure else None)
            self.run()

    def _come_down(self) -> None:
        self.link.land()
        deadline = time.monotonic() + LAST_RESORT
        while self.link.status().phase is Phase.LANDING and time.monotonic() < deadline:
            time.sleep(0.05)
