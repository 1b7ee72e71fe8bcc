"""The poses in a ROS 1 or ROS 2 bag. rosbags loads on first use."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND
from quad_control.trajectory.limits import MAX_COORDINATE, MAX_DURATION
from quad_control.trajectory.poses import from_ned, yaw_of
from quad_control.trajectory.source import Route, RouteOptions

MAX_POSES = 500_000
_WITH_COVARIANCE = attrgetter("pose.pose.position", "pose.pose.orientation")
_POSE_OF = {
    "nav_msgs/msg/Odometry": _WITH_COVARIANCE,
    "geometry_msgs/msg/PoseWithCovarianceStamped": _WITH_COVARIANCE,
    "geometry_msgs/msg/PoseStamped": attrgetter("pose.position", "pose.orientation"),
    "geometry_msgs/msg/TransformStamped": attrgetter("transform.translation", "transform.rotation"),
}


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in (".bag", ".mcap", ".db3") or (path / "metadata.yaml").exists()


def read_bag(path: Path, options: RouteOptions) -> Route:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            topic = _topic(path, reader.topics, options.topic)
            rows = [
                _row(reader.deserialize(raw, connection.msgtype), connection.msgtype, received)
                for connection, received, raw in reader.messages(reader.topics[topic].connections)
            ]
    except InputError:
        raise
    except Exception as error:  # a damaged bag fails in whichever decoder meets the damage
        raise InputError(
            f"{path}: not a readable bag: {' '.join(str(error).split()) or type(error).__name__}"
        ) from None

    received, stamped = np.array([row[:2] for row in rows], dtype=np.int64).T
    # Some publishers leave the stamp at zero.
    stamps = stamped if stamped[-1] > stamped[0] else received
    times, values = (stamps - stamps[0]) / SECOND, np.array([row[2:] for row in rows])
    checks = {
        "time goes backwards": np.diff(times, prepend=0.0) >= 0.0,
        f"the time is past the limit of {MAX_DURATION / 3600:g} h": times <= MAX_DURATION,
        f"the pose is not finite or not within {MAX_COORDINATE / 1000:g} km": (
            np.abs(values) <= MAX_COORDINATE
        ).all(axis=1),
    }
    for problem, good in checks.items():
        if not good.all():
            raise InputError(f"{path}, message {np.argmin(good) + 1} on {topic}: {problem}")
    times, first = np.unique(times, return_index=True)
    points = np.column_stack([values[:, :3], yaw_of(values[:, 3], values[:, 4])])[first]
    return Route(f"poses on {topic}", from_ned(points) if options.frame == "ned" else points, times)


def _topic(path: Path, topics: dict[str, Any], wanted: str) -> str:
    names = sorted(name for name, info in topics.items() if info.msgtype in _POSE_OF and info.msgcount)
    if not names:
        raise InputError(f"{path}: holds no {', '.join(kind.rpartition('/')[2] for kind in _POSE_OF)}")
    chosen = [name for name in names if not wanted or name.lstrip("/") == wanted.lstrip("/")]
    if len(chosen) != 1:
        problem = f"has no poses on '{wanted}'" if wanted else "has poses on several topics"
        raise InputError(f"{path}: {problem}; choose with --topic from {', '.join(names)}")
    if topics[chosen[0]].msgcount > MAX_POSES:
        raise InputError(f"{path}: more than the limit of {MAX_POSES:,} poses on {chosen[0]}")
    return chosen[0]


def _row(message: Any, kind: str, received: int) -> tuple[float, ...]:
    (position, turn), stamp = _POSE_OF[kind](message), message.header.stamp
    return received, stamp.sec * SECOND + stamp.nanosec, position.x, position.y, position.z, turn.z, turn.w
