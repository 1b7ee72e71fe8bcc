"""The bridge, talking UDP on loopback to an emulated drone that lives in the same process."""

import time
from typing import Any

from geometry_msgs.msg import PoseStamped

from quad_control.ardrone.emulator import Emulator
from quad_control.ardrone.emulator.server import LOOPBACK
from quad_control.core.noise import SENSOR_STREAM, normal3
from quad_control.core.timing import TICK
from quad_control.core.vectors import add_scaled
from quad_control.nodes.bridge import Bridge
from quad_control.nodes.messages import fill_quaternion, fill_xyz, header, restamp
from quad_control.nodes.node import StackNode
from quad_control.nodes.odometry import OdometryOut, weather_of
from quad_control.safety.supervisor import Vitals
from quad_control.stack.plants import BridgeSettings
from quad_control.vehicle.orders import Order

MOCAP_NOISE = 0.001  # m


class EmulatedBridge(Bridge):
    def __init__(self, node: StackNode, emulator: Emulator) -> None:
        super().__init__(node, LOOPBACK, emulator.at_port, emulator.navdata_port)
        self._emulator, self._weather = emulator, weather_of(node)
        self._truth = OdometryOut(node, "ground_truth")
        self._mocap = node.wiring.publisher("external_pose", PoseStamped) if node.settings.mocap else None
        self._pose = PoseStamped(header=header(0, "mocap"))
        self._shown_at, self._samples, self._dropped = 0.0, 0, 0.0

    @property
    def settings(self) -> BridgeSettings:
        return self.node.settings.bridge

    def on_change(self, changes: dict[str, Any], by_user: bool) -> None:
        super().on_change(changes, by_user)
        self._emulator.settings, self._emulator.airframe = (
            self.node.settings.emulator,
            self.node.settings.airframe,
        )

    def vitals(self) -> Vitals:
        return (
            super()
            .vitals()
            ._replace(crashed=self._emulator.crashed and self.supervisor.reason != "motors_cut")
        )

    def apply(self, order: Order) -> None:
        super().apply(order)
        before, self._dropped = self._dropped, self._emulator.dropped
        self.loop_timing.drop(self._dropped - before)
        if time.monotonic() - self._shown_at < 0.8 * TICK:
            return
        self._shown_at, self._samples = time.monotonic(), self._samples + 1
        stamp, body = self.stamp(), self._emulator.body
        self._emulator.air = self._weather.take(stamp)[0]
        self._truth.publish(stamp, body)
        if self._mocap:
            pose = restamp(self._pose, stamp).pose
            fill_xyz(
                pose.position,
                add_scaled(
                    body.position, normal3(self.node.session.seed, SENSOR_STREAM, self._samples), MOCAP_NOISE
                ),
            )
            fill_quaternion(pose.orientation, body.attitude)
            self._mocap.publish(self._pose)


def run_emulated(node: StackNode) -> None:
    settings = node.settings
    with Emulator(
        settings.emulator, settings.airframe, node.session.seed, at_port=0, navdata_port=0
    ) as emulator:
        EmulatedBridge(node, emulator).fly()
