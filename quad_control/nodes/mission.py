"""The `mission` node: take off, follow, land."""

from collections.abc import Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from trajectory_msgs.msg import MultiDOFJointTrajectory

from quad_control.core.errors import InputError
from quad_control.core.timing import STATUS_NS
from quad_control.logs.records import Task, record_of
from quad_control.mission.mission import Mission, Progress
from quad_control.nodes.messages import record_message, reference_message
from quad_control.nodes.node import Follower, StackNode
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.fence import Brakes
from quad_control.safety.status import Status
from quad_control.trajectory.blocks import place_of

TASK_DELAY = 5 * STATUS_NS  # by then the news has arrived on any machine, so that flights repeat exactly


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
        wiring.subscribe("goal_pose", PoseStamped, lambda goal: self._go(goal.header.frame_id, [goal]))
        wiring.subscribe("path", Path, lambda path: self._go(path.header.frame_id, path.poses))
        if self._mission.busy:
            wiring.subscribe(
                "task",
                DiagnosticArray,
                self._on_task,
                ["learner" if session.task == "learn" else session.controller],
                LATCHED,
                wakes=True,
            )

    def _go(self, frame: str, poses: Sequence[Any]) -> None:
        try:
            # With no tf2 here, these are the names that can be trusted to mean the same frame.
            if frame.lstrip("/") not in ("", "odom", self._node.odom_frame):
                raise InputError(f"its frame is '{frame}', not '{self._node.odom_frame}'")
            note = self._mission.go([place_of(pose.pose.position, pose.pose.orientation) for pose in poses])
        except InputError as error:
            self._node.say(f"goal refused: {error}")
        else:
            self._node.say(f"goal accepted: {len(poses)} point{'s' * (len(poses) > 1)}{note and '; '}{note}")

    def _on_task(self, message: DiagnosticArray) -> None:
        if (task := record_of(Task, message)).finished:
            self._task = self._task or task

    def on_status(self, status: Status) -> None:
        node, mission = self._node, self._mission
        if self._task and mission.busy and status.stamp >= self._task.stamp + TASK_DELAY:
            mission.finish()
        progress, (stamps, knots) = mission.update(status)
        if stamps:
            self._reference.publish(reference_message(stamps, knots, node.odom_frame, node.body_frame))
        self._publish(progress)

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
