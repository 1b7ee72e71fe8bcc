"""Publishing a plant's state, and hearing the wind."""

from contextlib import suppress
from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from trajectory_msgs.msg import JointTrajectory

from quad_control.nodes.messages import fill_odometry, fill_quaternion, fill_xyz, restamp
from quad_control.nodes.node import StackNode
from quad_control.nodes.wiring import LATCHED
from quad_control.trajectory.blocks import samples_of
from quad_control.vehicle.body import Body
from quad_control.wind.source import Weather


class OdometryOut:
    """`odom` also goes out on /tf, where tf2 is installed."""

    def __init__(self, node: StackNode, topic: str, alias: str = "") -> None:
        listeners = ["recorder", node.session.controller, "learner"] if topic == "odom" else ["recorder"]
        self._publisher = node.wiring.publisher(topic, Odometry, listeners)
        self._message, self._transform = (
            Odometry(child_frame_id=node.body_frame),
            TransformStamped(child_frame_id=node.body_frame),
        )
        self._message.header.frame_id = self._transform.header.frame_id = node.odom_frame
        self._alias = node.wiring.publisher(alias, Odometry) if alias else None
        self._tf: Any = None
        if topic == "odom":
            with suppress(ImportError):
                from tf2_msgs.msg import TFMessage

                self._tf, self._tf_message = (
                    node.wiring.publisher("/tf", TFMessage),
                    TFMessage(transforms=[self._transform]),
                )

    def publish(self, stamp: int, body: Body) -> None:
        self._publisher.publish(fill_odometry(restamp(self._message, stamp), body))
        if self._alias and self._alias.get_subscription_count():
            self._alias.publish(self._message)
        if self._tf:
            transform = restamp(self._transform, stamp).transform
            fill_xyz(transform.translation, body.position)
            fill_quaternion(transform.rotation, body.attitude)
            self._tf.publish(self._tf_message)


def weather_of(node: StackNode) -> Weather:
    weather = Weather()
    for topic, timeline in (("wind", weather.air), ("disturbance", weather.rates)):

        def extend(message: JointTrajectory, timeline: Any = timeline) -> None:
            if block := samples_of(message):
                timeline.extend(*block)

        node.wiring.subscribe(topic, JointTrajectory, extend, ["wind"], LATCHED, wakes=True)
    return weather
