"""Reading a flight: our own log, also when a kill cut it off, or a bag that `ros2 bag record` made."""

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Footer, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, get_typestore
from zstandard import ZstdError

from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND
from quad_control.logs.writer import LOG_FORMAT, METADATA

LOG_NAME = "flight.mcap"
LITTLE_ENDIAN_CDR = b"\x00\x01"

# Messages that come every tick end in a fixed run of doubles, which numpy reads in one go.
# By type: whether a header leads, and the parts to keep, in bytes from the end.
TAILS: dict[str, tuple[bool, tuple[slice, ...]]] = {
    "nav_msgs/msg/Odometry": (True, (slice(-680, -624), slice(-336, -288))),  # pose and twist
    "sensor_msgs/msg/Imu": (True, (slice(-192, -168), slice(-96, -72))),  # rates and acceleration
    "geometry_msgs/msg/PoseStamped": (True, (slice(-56, None),)),
    "geometry_msgs/msg/TwistStamped": (True, (slice(-48, None),)),
    "geometry_msgs/msg/WrenchStamped": (True, (slice(-48, None),)),
    "geometry_msgs/msg/Vector3Stamped": (True, (slice(-24, None),)),
    "geometry_msgs/msg/Twist": (False, (slice(-48, None),)),
    "std_msgs/msg/Float64": (False, (slice(-8, None),)),
}
# The others that are read at all.
DECODED = ("status", "mission/status", "events", "task", "reference", "wind", "disturbance", "battery")

Raw = tuple[str, str, int, bytes]  # topic, type, the time it was logged, CDR


class Series(NamedTuple):
    """The columns are the message's doubles in order; for Odometry: position, quaternion, linear, angular."""

    stamps: np.ndarray  # ns
    values: np.ndarray


@dataclass
class Log:
    """Topics are named without the namespace."""

    path: Path
    facts: dict[str, Any] = field(default_factory=dict)  # version, stack, and `parameters.NODE` at the start
    series: dict[str, Series] = field(default_factory=dict)
    whole: bool = False  # False if it was cut off
    _undecoded: dict[str, tuple[str, list[bytes]]] = field(default_factory=dict)

    def messages(self, topic: str) -> Iterator[Any]:
        """Those of one of the DECODED topics, as rosbags' objects."""
        kind, payloads = self._undecoded.get(topic, ("", []))
        types = get_typestore(Stores.ROS2_JAZZY)
        return (types.deserialize_cdr(payload, kind) for payload in payloads)


def read_log(path: Path) -> Log:
    """`path` is an MCAP file, a flight's folder or a ROS 2 bag's."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    log = Log(path / LOG_NAME if (path / LOG_NAME).exists() else path)
    is_bag = log.path.is_dir() or log.path.suffix == ".db3"
    tails: dict[str, tuple[str, bytearray, list[int]]] = {}
    others: dict[str, tuple[str, list[bytes]]] = {}
    for topic, kind, logged, data in _from_bag(log) if is_bag else _from_mcap(log):
        if kind not in TAILS:
            if topic.endswith(DECODED):
                others.setdefault(topic, (kind, []))[1].append(data)
            continue
        if topic not in tails:
            if not data.startswith(LITTLE_ENDIAN_CDR):
                raise InputError(f"{log.path}: {topic} is not little-endian CDR")
            tails[topic] = (kind, bytearray(), [])
        _, numbers, stamps = tails[topic]
        stamped, parts = TAILS[kind]
        for part in parts:
            numbers += data[part]
        seconds, nanoseconds = struct.unpack_from("<iI", data, 4) if stamped else (0, logged)
        stamps.append(seconds * SECOND + nanoseconds)

    prefix = _namespace(log, [topic for topic in tails if topic.rpartition("/")[2] == "odom"])
    for topic, (_, numbers, stamps) in tails.items():
        log.series[topic.removeprefix(prefix)] = Series(
            np.array(stamps), np.frombuffer(numbers).reshape(len(stamps), -1)
        )
    log._undecoded = {topic.removeprefix(prefix): content for topic, content in others.items()}
    return log


def _namespace(log: Log, odoms: list[str]) -> str:
    if len(odoms) > 1:
        raise InputError(f"{log.path}: holds several vehicles ({', '.join(odoms)}); record one to a bag")
    if not odoms and "namespace" not in log.facts:
        raise InputError(f"{log.path}: has no odom topic, so it is not a flight of this stack")
    return odoms[0].removesuffix("odom") if odoms else f"{log.facts['namespace'].rstrip('/')}/"


def _from_mcap(log: Log) -> Iterator[Raw]:
    """Front to back, since a file that was cut off has no summary."""
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    try:
        with log.path.open("rb") as file, suppress(EndOfFile, struct.error, ZstdError):
            for record in StreamReader(file).records:
                if type(record) is Message:
                    yield (*channels[record.channel_id], record.log_time, record.data)
                elif isinstance(record, Schema):
                    schemas[record.id] = record.name
                elif isinstance(record, Channel):
                    channels[record.id] = (record.topic, schemas.get(record.schema_id, ""))
                elif isinstance(record, Metadata) and record.name == METADATA:
                    log.facts |= {key: json.loads(value) for key, value in record.metadata.items()}
                    if log.facts["format_version"] > LOG_FORMAT:
                        raise InputError(
                            f"{log.path}: was written by a later release, in log format {log.facts['format_version']}"
                        )
                elif isinstance(record, Footer):
                    log.whole = True
    except OSError as error:
        raise InputError(f"{log.path}: {error.strerror}") from None
    except (McapError, KeyError, UnicodeDecodeError, json.JSONDecodeError):
        if not channels:
            raise InputError(f"{log.path}: not an MCAP file") from None


def _from_bag(log: Log) -> Iterator[Raw]:
    from rosbags.rosbag2 import Reader, ReaderError

    try:
        with Reader(log.path) as reader:
            for connection, logged, data in reader.messages():
                yield connection.topic, connection.msgtype, logged, bytes(data)
    except (ReaderError, OSError) as error:
        raise InputError(f"{log.path}: neither a flight's folder nor a ROS 2 bag: {error}") from None
    log.whole = True
