"""Logs whose numbers are known: the reference moves along x at 0.1 m/s, 1 m up.

The vehicle is 3 cm to its left and 4 cm above, so 5 cm away, and odom believes that it is 2 cm to the left.
"""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from quad_control.logs.records import Notice, pairs_of
from quad_control.logs.writer import LogWriter
from quad_control.mission.mission import Progress
from quad_control.safety.status import Authority, State, Status

TYPES = get_typestore(Stores.ROS2_JAZZY)
SECOND, TICK = 10**9, 10**7
STACK = {"task": "fly", "plant": "builtin", "controller": "pid", "vehicle": "ardrone2", "seed": 4, "ip": ""}


def make(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(stamp):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, SECOND)), "odom")


def _vector(x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Vector3", x, y, z)


def _twist(x=0.0):
    return make("geometry_msgs/Twist", _vector(x), _vector())


def _turn(yaw=0.0):
    return make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))


def _odometry(stamp, y, z):
    place = make("geometry_msgs/Point", 0.1 * stamp / SECOND, y, z)
    pose = make(
        "geometry_msgs/PoseWithCovariance", make("geometry_msgs/Pose", place, _turn(np.pi / 2)), np.zeros(36)
    )
    twist = make("geometry_msgs/TwistWithCovariance", _twist(0.1), np.zeros(36))
    return make("nav_msgs/Odometry", _header(stamp), "base_link", pose, twist)


def _record(record):
    pairs = [make("diagnostic_msgs/KeyValue", *pair) for pair in pairs_of(record)]
    status = make("diagnostic_msgs/DiagnosticStatus", 0, "", "", "", pairs)
    return make("diagnostic_msgs/DiagnosticArray", _header(record.stamp), [status])


def _blocks(seconds):
    times = {t: make("builtin_interfaces/Duration", t, 0) for t in (0, seconds)}
    knots, air, none = [], [], np.empty(0)
    for t, since in times.items():
        place = make("geometry_msgs/Transform", _vector(0.1 * t, 0.0, 1.0), _turn())
        knots.append(make("trajectory_msgs/MultiDOFJointTrajectoryPoint", [place], [_twist(0.1)], [], since))
        air.append(
            make("trajectory_msgs/JointTrajectoryPoint", none, np.array([3.0, 0, 0]), none, none, since)
        )
    yield "reference", 0, make("trajectory_msgs/MultiDOFJointTrajectory", _header(0), [], knots)
    yield "wind", 0, make("trajectory_msgs/JointTrajectory", _header(0), [], air)


def messages(seconds=2, note="a note"):
    """Topic, stamp and message. The user sets a gain at 0.5 s, and a failsafe takes over at 1.5 s."""
    yield from _blocks(seconds)
    yield "status", 0, _record(Status(0, State.FLYING, Authority.CONTROLLER, engaged=True))
    yield "mission/status", 0, _record(Progress(0, "following", "follow"))
    alarm = Status(150 * TICK, State.FLYING, Authority.FAILSAFE, "fence", "too far", engaged=True)
    records = {
        50 * TICK: ("events", Notice(50 * TICK, "pid", "set", {"x.kp": 0.75})),
        100 * TICK: ("events", Notice(100 * TICK, "pid", note, {})),
        alarm.stamp: ("status", alarm),
    }
    for stamp in range(0, seconds * SECOND + 1, TICK):
        yield "odom", stamp, _odometry(stamp, 0.02, 1.0)
        yield "ground_truth", stamp, _odometry(stamp, 0.03, 1.04)
        yield "cmd_vel", stamp, _twist(0.25 if stamp < SECOND else -0.5)
        yield "tracking_error", stamp, make("geometry_msgs/Vector3Stamped", _header(stamp), _vector(y=-0.02))
        yield "wind_estimate", stamp, make("geometry_msgs/Vector3Stamped", _header(stamp), _vector(2.5))
        if stamp in records:
            yield records[stamp][0], stamp, _record(records[stamp][1])


def write_log(folder, kp=0.5, trajectory="line.csv", **options):
    folder.mkdir()
    writer = LogWriter(folder / "flight.mcap")
    writer.describe(namespace="/", stack=STACK | {"wrench": False, "command_line": "quad fly line.csv"})
    writer.describe(
        **{"parameters.pid": {"x.kp": kp, "x.kd": 0.3}, "parameters.mission": {"trajectory": trajectory}}
    )
    for topic, stamp, message in messages(**options):
        kind = message.__msgtype__
        writer.write(f"/{topic}", kind, stamp, bytes(TYPES.serialize_cdr(message, kind)))
        if topic == "wind_estimate" and stamp % (50 * TICK) == 0:
            writer.flush()
    writer.close()
    return folder


def write_bag(folder, storage="MCAP", namespaces=("",), topics=None):
    """As `ros2 bag record` does: by the wall clock, and with nothing about the stack."""
    with Writer(folder, version=9, storage_plugin=StoragePlugin[storage]) as bag:
        connections = {}
        for order, (topic, _, message) in enumerate(messages()):
            for name in [f"{space}/{topic}" for space in namespaces if not topics or topic in topics]:
                if name not in connections:
                    connections[name] = bag.add_connection(name, message.__msgtype__, typestore=TYPES)
                data = TYPES.serialize_cdr(message, message.__msgtype__)
                bag.write(connections[name], 1_700_000_000 * SECOND + 1000 * order, data)
    return folder
