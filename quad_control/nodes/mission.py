"""The `mission` node: take off, follow, land."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import MultiDOFJointTrajectory

from quad_control.core.errors import InputError
from quad_control.core.timing import STATUS_NS
from quad_control.core.vectors import Vec4
from quad_control.logs.records import Task, record_of
from quad_control.mission.course import MAX_POSES
from quad_control.mission.mission import Mission, Progress
from quad_control.mission.replanning import NoticeLimiter, Replanner
from quad_control.nodes.messages import record_message, reference_message
from quad_control.nodes.node import Follower, StackNode
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.fence import Brakes
from quad_control.safety.status import Status
from quad_control.trajectory.blocks import place_of

TASK_DELAY = 5 * STATUS_NS  # by then the news has arrived on any machine, so that flights repeat exactly
GIL_TURN = 0.0005  # s that the loop waits for the planner's thread to let go of the interpreter
POSE_BYTES = 128  # in a Path, with room for a long frame name


def _goals_of(kind: Any, data: bytes, odom_frame: str) -> list[Vec4]:
    if len(data) > MAX_POSES * POSE_BYTES:
        raise InputError(f"it has {len(data) / 1e6:.1f} MB, and a path may have {MAX_POSES} poses")
    message = deserialize_message(data, kind)
    poses = message.poses if kind is Path else [message]
    # With no tf2 here, these are the names that can be trusted to mean the same frame.
    for frame in (part.header.frame_id for part in (message, *poses)):
        if frame.lstrip("/") not in ("", "odom", odom_frame):
            raise InputError(f"its frame is '{frame}', not '{odom_frame}'")
    return [place_of(pose.pose.position, pose.pose.orientation) for pose in poses]


class MissionNode:
    def __init__(self, node: StackNode) -> None:
        self._node, session, wiring = node, node.session, node.wiring
        vehicle = session.known_vehicle
        settings = getattr(node.settings, "mission", node.settings)
        self._mission = Mission(settings, session.limits, Brakes.of(vehicle), session.manner)
        self._mission.busy = session.task in ("tune", "learn")
        self._task: Task | None = None
        self._reference = wiring.publisher(
            "reference", MultiDOFJointTrajectory, [session.controller, "recorder", "learner"], LATCHED
        )
        self._progress = wiring.publisher(
            "mission/status", DiagnosticArray, [session.host, "recorder", "learner"], LATCHED
        )
        planner = ThreadPoolExecutor(1, "planner")
        if session.task == "start":  # goals are sure to come, and the first curve should not wait for scipy
            planner.submit(import_module, "scipy.interpolate")
            planner.submit(import_module, "scipy.ndimage")
        self._replanner = Replanner(self._mission, planner)
        self._notices = NoticeLimiter()
        sys.setswitchinterval(GIL_TURN)
        for topic, kind in (("goal_pose", PoseStamped), ("path", Path)):
            wiring.listen(topic, kind, partial(self._hear, kind), raw=True)
        if self._mission.busy:
            wiring.subscribe(
                "task",
                DiagnosticArray,
                self._on_task,
                ["learner" if session.task == "learn" else session.controller],
                LATCHED,
                wakes=True,
            )

    def _hear(self, kind: Any, data: bytes) -> None:
        """Messages stay serialised, since only the newest is read, and by the planner's thread."""
        self._replanner.request(partial(_goals_of, kind, data, self._node.odom_frame))

    def _on_task(self, message: DiagnosticArray) -> None:
        if (task := record_of(Task, message)).finished:
            self._task = self._task or task

    def on_status(self, status: Status) -> None:
        node, mission = self._node, self._mission
        if self._task and mission.busy and status.stamp >= self._task.stamp + TASK_DELAY:
            mission.finish()
        if (answer := self._replanner.collect()) and self._notices.allows(answer, time.monotonic()):
            node.say(answer.text)
        progress, (stamps, knots) = mission.update(status)
        if stamps:
            self._reference.publish(reference_message(stamps, knots, node.odom_frame, node.body_frame))
        self._publish(progress)
        self._replanner.start()

    def open(self) -> None:
        """The first request goes out before time starts, so that take-off is at the first tick."""
        self._publish(self._mission.update(Status(0))[0])

    def _publish(self, progress: Progress) -> None:
        self._progress.publish(record_message(progress, "mission", progress.phase))


def run(node: StackNode) -> None:
    mission = MissionNode(node)
    follower = Follower(node, mission.on_status)
    if node.session.host == "plant":
        follower.run(on_ready=mission.open)
        follower.part()
        return
    from quad_control.nodes.external import ExternalPlant

    plant = ExternalPlant(node)
    if plant.connect():
        mission.open()
        plant.run()
