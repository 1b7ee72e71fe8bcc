"""Between ROS messages and the tuples that the maths takes."""

import math
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Transform, Twist
from std_msgs.msg import Header
from trajectory_msgs.msg import (
    JointTrajectory,
    JointTrajectoryPoint,
    MultiDOFJointTrajectory,
    MultiDOFJointTrajectoryPoint,
)

from quad_control.core.timing import SECOND
from quad_control.core.vectors import Quaternion, Vec4, from_heading, rotate, unrotate
from quad_control.logs.records import pairs_of
from quad_control.safety.status import Status
from quad_control.trajectory.blocks import xyz_of
from quad_control.trajectory.knots import Knot
from quad_control.vehicle.body import Body
from quad_control.wind.source import Block


def header(stamp: int, frame: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame)


def restamp(message: Any, stamp: int) -> Any:
    """Messages that go out every tick are reused: building one costs more than sending it."""
    time = message.header.stamp
    time.sec, time.nanosec = divmod(stamp, SECOND)
    return message


def fill_xyz(target: Any, values: Sequence[float]) -> None:
    target.x, target.y, target.z = values[0], values[1], values[2]


def fill_quaternion(target: Any, q: Quaternion) -> None:
    target.x, target.y, target.z, target.w = q


def fill_twist(twist: Twist, command: Vec4) -> Twist:
    twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z = command
    return twist


def fill_wrench(wrench: Any, command: Vec4) -> None:
    wrench.force.z, wrench.torque.x, wrench.torque.y, wrench.torque.z = command


def wrench_of(wrench: Any) -> Vec4:
    return (wrench.force.z, *xyz_of(wrench.torque))


def fill_odometry(message: Any, body: Body) -> Any:
    pose, twist = message.pose.pose, message.twist.twist
    fill_xyz(pose.position, body.position)
    fill_quaternion(pose.orientation, body.attitude)
    fill_xyz(twist.linear, unrotate(body.attitude, body.velocity))
    fill_xyz(twist.angular, body.rates)
    return message


def body_of(message: Any) -> Body | None:
    """None for odometry that is not finite, or whose quaternion is no rotation."""
    pose, twist = message.pose.pose, message.twist.twist
    q = pose.orientation
    position, linear, rates = xyz_of(pose.position), xyz_of(twist.linear), xyz_of(twist.angular)
    length = math.hypot(q.x, q.y, q.z, q.w)
    if not (0.9 < length < 1.1 and math.hypot(*position, *linear, *rates) < 1e6):
        return None
    attitude = (q.x / length, q.y / length, q.z / length, q.w / length)
    return Body(position, rotate(attitude, linear), attitude, rates)


def record_message(
    record: Any, name: str, summary: str = "", level: bytes = DiagnosticStatus.OK
) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value=value) for key, value in pairs_of(record)]
    return DiagnosticArray(
        header=header(record.stamp),
        status=[DiagnosticStatus(level=level, name=name, message=summary, values=pairs)],
    )


def diagnostics_message(status: Status, name: str, facts: dict[str, str]) -> DiagnosticArray:
    pairs = {"state": str(status.state), "authority": str(status.authority), "reason": status.reason} | facts
    trouble = status.detail or facts.get("faults")
    level = (
        DiagnosticStatus.ERROR if status.reason else DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK
    )
    values = [KeyValue(key=key, value=value) for key, value in pairs.items()]
    return DiagnosticArray(
        header=header(status.stamp),
        status=[
            DiagnosticStatus(level=level, name=name, message=trouble or str(status.state), values=values)
        ],
    )


def _since(start: int, stamp: int) -> Duration:
    return Duration(sec=(stamp - start) // SECOND, nanosec=(stamp - start) % SECOND)


def reference_message(
    stamps: list[int], knots: list[Knot], frame: str, child: str
) -> MultiDOFJointTrajectory:
    points = []
    for stamp, (position, velocity, acceleration) in zip(stamps, knots, strict=True):
        place = Transform()
        fill_xyz(place.translation, position)
        fill_quaternion(place.rotation, from_heading(position[3]))
        points.append(
            MultiDOFJointTrajectoryPoint(
                transforms=[place],
                velocities=[fill_twist(Twist(), velocity)],
                accelerations=[fill_twist(Twist(), acceleration)],
                time_from_start=_since(stamps[0], stamp),
            )
        )
    return MultiDOFJointTrajectory(header=header(stamps[0], frame), joint_names=[child], points=points)


def wind_message(block: Block, names: list[str], frame: str) -> JointTrajectory:
    stamps, samples = block
    points = [
        JointTrajectoryPoint(velocities=sample, time_from_start=_since(stamps[0], stamp))
        for stamp, sample in zip(stamps, samples, strict=True)
    ]
    return JointTrajectory(header=header(stamps[0], frame), joint_names=names, points=points)
