"""What RViz shows: the vehicle, its reference, its trail and the wind. All in `odom`, so no tf is needed."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from std_msgs.msg import ColorRGBA
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from quad_control.core.vectors import ZERO, Vec3, add, add_scaled, rotate
from quad_control.nodes.messages import body_of, header
from quad_control.nodes.node import StackNode
from quad_control.trajectory.blocks import knots_of, samples_of
from quad_control.trajectory.knots import Track
from quad_control.vehicle.rotors import DIAGONAL

TRAIL = 600  # points, at ten a second
ARROW = 0.2  # m of arrow per m/s of wind
ORANGE, GREEN, BLUE, GREY = (1.0, 0.45, 0.05), (0.2, 0.8, 0.3), (0.25, 0.6, 1.0), (0.8, 0.8, 0.8)


class Markers:
    """`latest` holds the last raw message of each topic."""

    def __init__(self, node: StackNode, latest: Mapping[str, bytes]) -> None:
        self._node, self._latest = node, latest
        self._publisher = node.wiring.publisher("markers", MarkerArray)
        self._trail: deque[Vec3] = deque(maxlen=TRAIL)
        self._track = Track()
        self._lever = DIAGONAL * node.session.known_vehicle.airframe.rotor.arm

    def _last(self, topic: str, kind: type, read: Any) -> Any:
        return read(deserialize_message(self._latest[topic], kind)) if topic in self._latest else None

    def publish(self) -> None:
        if not self._publisher.get_subscription_count() or not (
            body := self._last("odom", Odometry, body_of)
        ):
            return
        self._trail.append(here := body.position)
        if block := self._last("reference", MultiDOFJointTrajectory, knots_of):
            self._track.extend(*block)
            self._track.forget_before(self._node.now)
        block = self._last("wind", JointTrajectory, samples_of)
        corners = ((1, 1), (-1, -1), (1, -1), (-1, 1), (0, 0), (1.6, 0))  # two arms and the nose
        frame = [
            add(here, rotate(body.attitude, (x * self._lever, y * self._lever, 0.0))) for x, y in corners
        ]
        above = add(here, (0.0, 0.0, 0.25))
        markers = [
            self._marker("vehicle", Marker.LINE_LIST, frame, (0.02, 0.0, 0.0), GREY),
            self._marker("rotors", Marker.SPHERE_LIST, frame[:4], (0.07, 0.07, 0.07), ORANGE),
            self._marker(
                "reference",
                Marker.SPHERE_LIST,
                [knot.position[:3] for knot in self._track.samples],
                (0.04, 0.04, 0.04),
                GREEN,
            ),
            self._marker("trail", Marker.LINE_STRIP, list(self._trail), (0.008, 0.0, 0.0), ORANGE),
            self._marker(
                "wind",
                Marker.ARROW,
                [above, add_scaled(above, block[1][0] if block else ZERO, ARROW)],
                (0.02, 0.05, 0.0),
                BLUE,
            ),
        ]
        self._publisher.publish(MarkerArray(markers=markers))

    def _marker(self, name: str, kind: int, points: list[Vec3], size: Vec3, colour: Vec3) -> Marker:
        return Marker(
            header=header(0, self._node.odom_frame),
            ns=name,
            type=kind,
            action=Marker.ADD if len(set(points)) > 1 else Marker.DELETE,
            points=[Point(x=x, y=y, z=z) for x, y, z in points],
            scale=Vector3(x=size[0], y=size[1], z=size[2]),
            color=ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0),
        )
