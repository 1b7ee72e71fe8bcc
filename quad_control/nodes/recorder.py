"""The `recorder` node: it writes the log as the flight goes, and the result and the report when it ends."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, Vector3Stamped, WrenchStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as Route
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import BatteryState, Imu, Joy
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory

from quad_control.core.files import LOG, REPORT
from quad_control.core.parameters import values
from quad_control.core.timing import SECOND
from quad_control.logs.clock import Entry, LogClock, header_stamp
from quad_control.logs.reader import read_log
from quad_control.logs.records import Notice, Task, record_of
from quad_control.logs.tally import Tally
from quad_control.logs.writer import RECORD, LogWriter
from quad_control.mission.mission import Progress
from quad_control.nodes import signals
from quad_control.nodes.markers import Markers
from quad_control.nodes.node import FIRST, LAST, PARTING, SILENCE, Follower, Patience, StackNode
from quad_control.nodes.wiring import LATCHED, STREAM
from quad_control.report.flight import Flight
from quad_control.report.page import write_report
from quad_control.report.progress import ProgressBar
from quad_control.report.summary import summary_text
from quad_control.safety.status import Status
from quad_control.stack.folder import flight_folder, write_result
from quad_control.stack.session import DRONES, Session

FLUSH, REFRESH = 0.5, 0.1  # s between writes to the disk, and between updates of what the user sees
LAST_WORK = 60.0  # s for a learner to save its best
BLOCKS = (MultiDOFJointTrajectory, JointTrajectory)  # they are sent ahead of their stamps


def topics(session: Session) -> list[tuple[str, type, list[str] | None]]:
    """Each topic, its type, and the nodes of ours that must be matched; None where it is other people's."""
    ours = [session.controller] if session.controller != "none" else None
    drone = None if session.plant == "external" else ["plant"] * (session.plant in DRONES)
    simulated, observers = ["plant"] * session.lockstep, ours and ["backstepping"]
    return [
        ("odom", Odometry, None if session.plant == "external" else ["plant"]),
        (
            "ground_truth",
            Odometry,
            None if session.plant == "external" else ["plant"] * (session.plant != "ardrone"),
        ),
        ("reference", MultiDOFJointTrajectory, ["mission"]),
        ("cmd_wrench", WrenchStamped, ours and ours * session.wrench),
        ("cmd_vel_stamped", TwistStamped, ours and ours * (not session.wrench)),
        ("cmd_vel", Twist, ours and ours * (not session.wrench)),
        ("cmd_applied", TwistStamped, [session.host]),
        ("wrench_applied", WrenchStamped, simulated),
        ("tracking_error", Vector3Stamped, ours),
        ("disturbance_estimate", WrenchStamped, observers),
        ("wind_estimate", Vector3Stamped, observers),
        ("mass_estimate", Float64, observers),
        ("wind", JointTrajectory, ["wind"]),
        ("disturbance", JointTrajectory, ["wind"]),
        ("ardrone/imu", Imu, drone),
        ("battery", BatteryState, drone),
        ("external_pose", PoseStamped, None),
        ("goal_pose", PoseStamped, None),
        ("path", Route, None),
        ("teleop/cmd_vel", Twist, None),
        ("joy", Joy, None),
    ]


class Recorder:
    def __init__(self, node: StackNode) -> None:
        self._node, session, wiring = node, node.session, node.wiring
        self._began = time.monotonic()
        self._folder = (
            Path(session.out)
            if session.out and not Path(session.out, LOG).exists()
            else flight_folder(session.out)
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._log = LogWriter(self._folder / LOG)
        self._log.describe(namespace=node.ros.get_namespace(), stack=values(session))
        self._flushed = self._refreshed = self._first_status = self._last_status = 0.0
        self._latest: dict[str, bytes] = {}
        self._tally, self._clock = Tally(), LogClock(self._write, 0 if session.lockstep else None)
        self._names: dict[str, str] = {"events": node.ros.resolve_topic_name("events")}  # with the namespace
        self._bar, self._markers = ProgressBar(), Markers(node, self._latest)
        self._follower = Follower(node, self._on_status)
        for topic, kind, source in topics(session):
            self._record(topic, kind, source)
        self._record("status", DiagnosticArray, [session.host], LATCHED)
        self._record("mission/status", DiagnosticArray, ["mission"], LATCHED)
        self._record("task", DiagnosticArray, ["learner", "pid"], LATCHED)
        wiring.subscribe("events", DiagnosticArray, self._on_notice, session.nodes, raw=True)

    def _record(self, topic: str, kind: type, source: list[str] | None, qos: Any = STREAM) -> None:
        """Other people's stamps may be from any clock, so their messages are logged as they arrive."""
        name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._names[topic], ours = self._node.ros.resolve_topic_name(topic), source is not None
        stamped = (ours or kind is Odometry) and hasattr(kind, "header") and kind not in BLOCKS

        def keep(data: bytes) -> None:
            if not (topic == "status" and self._repeats(data, self._latest.get(topic))):
                self._clock.add(
                    Entry(topic, name, data, header_stamp(data) if stamped else None), paired=ours
                )
            self._latest[topic] = data
            self._tally.arrived[topic] += 1

        if source is None:
            self._node.wiring.listen(topic, kind, keep, raw=True)
        else:
            self._node.wiring.subscribe(topic, kind, keep, source, qos, raw=True)

    @staticmethod
    def _repeats(status: bytes, last: bytes | None) -> bool:
        """A waiting plant repeats its status. The stamp tells, unless someone else's odom has stood still."""
        if last is None or status[4:12] != last[4:12]:
            return False
        return bool(
            deserialize_message(status, DiagnosticArray) == deserialize_message(last, DiagnosticArray)
        )

    def _write(self, entry: Entry, log_time: int) -> None:
        self._guarded(self._log.write, self._names[entry.topic], entry.kind, log_time, entry.data)

    def _guarded(self, action: Any, *arguments: Any) -> None:
        if self._follower.trouble:
            return
        try:
            action(*arguments)
        except OSError as error:
            self._follower.trouble = "log_failed"
            self._node.say(f"cannot write {self._folder / LOG}: {error.strerror}")

    def _on_notice(self, data: bytes) -> None:
        notice = record_of(Notice, deserialize_message(data, DiagnosticArray))
        if notice.text == FIRST:
            self._guarded(lambda: self._log.describe(**{f"parameters.{notice.node}": notice.changes}))
        elif notice.text == LAST:
            self._tally.sent[notice.node] = notice.changes
        else:
            self._clock.add(Entry("events", RECORD, data, notice.stamp))

    def _on_status(self, status: Status) -> None:
        self._last_status = time.monotonic()
        # The others stay until they have been heard, and nothing takes off until its odom is being logged.
        unheard = self._node.session.plant == "external" and "odom" not in self._latest
        self._follower.holding = status.ended or unheard
        self._first_status = self._first_status or self._last_status
        if status.stamp and self._clock.start is None:
            self._node.wiring.poll()  # the odom that came before it
        self._clock.on_status(status.stamp)

    def _record_at(self, topic: str, kind: Any) -> Any:
        return (
            record_of(kind, deserialize_message(self._latest[topic], DiagnosticArray))
            if topic in self._latest
            else None
        )

    def _each_turn(self) -> None:
        now = time.monotonic()
        if now > self._flushed + FLUSH:
            self._flushed = now
            self._guarded(self._log.flush)
        if now > self._refreshed + REFRESH and self._first_status:
            self._refreshed = now
            progress, task = self._record_at("mission/status", Progress), self._record_at("task", Task)
            if shown := task if task and not task.finished else progress:
                self._bar.show(
                    shown.phase, shown.share, f"{(self._node.now - (self._clock.start or 0)) / SECOND:.1f} s"
                )
            self._markers.publish()

    def run(self) -> None:
        try:
            self._follower.run(self._each_turn)
            self._hear_last_words()
            self._node.wiring.poll()
            self._follower.holding = False
            self._node.beat(self._node.now)
        finally:
            self._clock.close()
            self._bar.close()
            self._guarded(
                lambda: self._log.describe(interrupted=signals.received, missing=self._tally.missing())
            )
            self._guarded(self._log.close)
        self._conclude()

    def _hear_last_words(self) -> None:
        """Until all that was sent has arrived. DDS counts a killed node's publishers for 20 s more."""
        patience, status, node = Patience(), self._follower.status, self._node
        if not (status and status.ended):
            return
        limit = PARTING if status.reason.endswith("_lost") else SILENCE
        worker_lost = status.reason == ("learner_lost" if node.session.task == "learn" else "controller_lost")
        while True:
            node.wiring.poll()
            progress, task = self._record_at("mission/status", Progress), self._record_at("task", Task)
            told = progress and progress.outcome and progress.stamp >= status.stamp
            signed_off = len(self._tally.sent) >= node.ros.count_publishers("events") - 1
            at_work = task and not task.finished and node.ros.count_publishers("task") and not worker_lost
            if told and signed_off and not self._tally.missing():
                return
            if patience.over(LAST_WORK if at_work else limit):
                return
            node.wiring.spin(0.002)

    def _conclude(self) -> None:
        flight = Flight(read_log(self._folder / LOG))
        result: dict[str, Any] = flight.summary() | {"log": str(self._folder / LOG), "report": None}
        if self._follower.trouble:
            result |= {"outcome": self._follower.trouble, "detail": "the log could not be written"}
        flying = self._last_status - self._first_status
        result["real_time_factor"] = result["flight_s"] / flying if flying else None
        try:
            if self._node.settings.report:
                write_report([flight], self._folder / REPORT)
                result["report"] = str(self._folder / REPORT)
            write_result(self._folder, result | {"wall_s": time.monotonic() - self._began})
        except OSError as error:
            self._node.say(f"cannot write to {self._folder}: {error.strerror}")
        with suppress(OSError):
            print(summary_text(result), flush=True)


def run(node: StackNode) -> None:
    Recorder(node).run()
