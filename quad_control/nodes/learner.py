"""The `learner` node. It hears what a controller may know, and never the truth."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Empty
from trajectory_msgs.msg import MultiDOFJointTrajectory

from quad_control.control.custom import load_controller
from quad_control.core.errors import InputError
from quad_control.core.parameters import updated
from quad_control.learning.in_flight import InFlight
from quad_control.learning.in_loop import InLoop
from quad_control.learning.lesson import Lesson
from quad_control.learning.offers import Answer, Offer
from quad_control.learning.policy_file import default_backstepping_settings
from quad_control.learning.pupil import Pupil
from quad_control.logs.records import LEARNING_FAILED, Task, record_of, stamp_of
from quad_control.mission.mission import Progress
from quad_control.nodes import signals
from quad_control.nodes.messages import record_message, wrench_of
from quad_control.nodes.node import STARTUP, Follower, Patience, StackNode
from quad_control.nodes.wiring import LATCHED, STREAM
from quad_control.safety.status import Status
from quad_control.stack.folder import flight_folder
from quad_control.trajectory.blocks import knots_of, twist_of, xyz_of


class LearnerNode:
    def __init__(self, node: StackNode) -> None:
        self._node, session, wiring = node, node.session, node.wiring
        controller = session.controller
        self._lesson: Lesson | None = None
        self._follower = Follower(node, self._on_status)
        self._offers = wiring.publisher("policy", DiagnosticArray, [controller], LATCHED)
        self._tasks = wiring.publisher("task", DiagnosticArray, ["mission", "recorder"], LATCHED)
        self._resets = wiring.publisher("sim/reset", Empty, ["plant"] * session.lockstep)
        wiring.listen(
            "odom", Odometry, lambda odom: self._teach(lambda lesson: _keep_odom(lesson, odom)), ["plant"]
        )
        self._listen("reference", MultiDOFJointTrajectory, _keep_reference, "mission", LATCHED)
        if session.wrench:
            self._listen("cmd_wrench", WrenchStamped, _keep_wrench, controller, STREAM)
        else:
            self._listen("cmd_applied", TwistStamped, _keep_sticks, session.host, STREAM)
        self._listen(
            "mission/status",
            DiagnosticArray,
            lambda lesson, message: lesson.on_progress(record_of(Progress, message)),
            "mission",
            LATCHED,
        )
        self._listen(
            "policy/answer",
            DiagnosticArray,
            lambda lesson, message: lesson.on_answer(record_of(Answer, message)),
            controller,
            LATCHED,
        )

    def _listen(
        self, topic: str, kind: type, use: Callable[[Lesson, Any], object], source: str, qos: Any
    ) -> None:
        self._node.wiring.subscribe(
            topic, kind, lambda message: self._teach(lambda lesson: use(lesson, message)), [source], qos
        )

    def _teach(self, step: Callable[[Lesson], object]) -> None:
        lesson = self._lesson
        if lesson and not lesson.finished:
            try:
                step(lesson)
            except (InputError, OSError) as error:
                self.say(str(error))
                lesson.result["reason"] = str(error)
                lesson.finish(LEARNING_FAILED)

    def _on_status(self, status: Status) -> None:
        self._node.wiring.poll()  # what was sent before this status
        if status.ended or status.reason == "interrupted" or status.reason.endswith("_lost"):
            self._teach(lambda lesson: lesson.stop(status.reason or "landed_early"))
        self._teach(lambda lesson: lesson.on_status(status))

    def _each_turn(self) -> None:
        self._teach(lambda lesson: lesson.stop("interrupted") if signals.received else lesson.poll())

    def offer(self, offer: Offer) -> None:
        self._offers.publish(record_message(offer, "learner", offer.action))

    def report(self, task: Task) -> None:
        self._tasks.publish(record_message(task, "learner", task.phase))

    def say(self, text: str) -> None:
        self._node.say(text)

    def reset(self) -> None:
        self._resets.publish(Empty())

    def hold(self, holding: bool) -> None:
        self._follower.holding = holding

    def _pupil(self) -> Pupil | None:
        """The controller's node says which gains it flies with. None if this one is told to end first."""
        session, wiring, heard = self._node.session, self._node.wiring, []
        wiring.subscribe(
            "policy/flown",
            DiagnosticArray,
            lambda message: heard.append(record_of(Offer, message)),
            qos=LATCHED,
        )
        patience = Patience()
        while not heard:
            if signals.received or signals.bereaved:
                return None
            if patience.over(STARTUP):
                raise InputError(f"gave up after {STARTUP:g} s of waiting for the {session.controller} node")
            wiring.spin()
        own = load_controller(session.controller_class) if session.controller == "custom" else None
        default = own.gains if own else default_backstepping_settings(session.known_vehicle).gains
        return Pupil(session.known_vehicle, updated(default, heard[0].parameters), own)

    def run(self) -> None:
        node, session = self._node, self._node.session
        if not (pupil := self._pupil()):
            return
        given = (
            node.settings,
            session.seed,
            pupil,
            Path(session.out) if session.out else flight_folder(""),
            self,
        )
        self._lesson = (
            InLoop(*given) if node.settings.in_loop else InFlight(*given, simulated=session.lockstep)
        )
        self._follower.run(self._each_turn)
        self._teach(lambda lesson: lesson.stop("plant_lost"))
        self._follower.part()


def _keep_odom(lesson: Lesson, message: Odometry) -> None:
    pose, twist = message.pose.pose, message.twist.twist
    row = (
        *xyz_of(pose.position),
        *xyz_of(pose.orientation),
        pose.orientation.w,
        *xyz_of(twist.linear),
        *xyz_of(twist.angular),
    )
    lesson.odom.append((stamp_of(message.header.stamp), row))


def _keep_reference(lesson: Lesson, message: MultiDOFJointTrajectory) -> None:
    if block := knots_of(message):
        lesson.track.extend(*block)


def _keep_wrench(lesson: Lesson, message: WrenchStamped) -> None:
    lesson.commands.append((stamp_of(message.header.stamp), wrench_of(message.wrench)))


def _keep_sticks(lesson: Lesson, message: TwistStamped) -> None:
    lesson.commands.append((stamp_of(message.header.stamp), twist_of(message.twist)))


def run(node: StackNode) -> None:
    LearnerNode(node).run()
