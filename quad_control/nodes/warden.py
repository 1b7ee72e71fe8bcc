"""The ROS side of the safety code, which every plant shares: commands in, `status` out."""

import time
from collections import Counter
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped, WrenchStamped
from std_msgs.msg import Header

from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND
from quad_control.logs.records import record_of, stamp_of
from quad_control.mission.mission import Progress
from quad_control.nodes import signals
from quad_control.nodes.messages import diagnostics_message, fill_twist, record_message, restamp, wrench_of
from quad_control.nodes.node import FAREWELL, Patience, StackNode, silence
from quad_control.nodes.pilot import Pilot
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.status import State, Status
from quad_control.safety.supervisor import PREFLIGHT, Supervisor, Vitals
from quad_control.trajectory.blocks import twist_of
from quad_control.vehicle.autopilot import means_hover
from quad_control.vehicle.orders import Mode, Order

LAST_LANDING = 60.0  # s that an ending stack waits for the vehicle to come down


class Warden:
    """A plant subclasses it, and overrides what its vehicle does differently."""

    def __init__(self, node: StackNode, supervisor: Supervisor) -> None:
        self.node, session, wiring = node, node.session, node.wiring
        self._ours = session.controller != "none"
        self.supervisor = supervisor
        self.status = Status(0)
        self.others = [name for name in session.nodes if name != node.name]
        self.heard: dict[str, int] = {}  # the last status that each node has dealt with
        self.beats: Counter[str] = Counter()
        self.lost: set[str] = set()
        self.progress: dict[int, Progress] = {}  # the mission's answers that have not been acted on
        self.answered = -1  # the stamp of the last stamped command
        self.episode = 0
        self.ending: Patience | None = None
        self._takeoff: Patience | None = None
        self._refusal = ""
        self._applied = TwistStamped()
        self._applied.header.frame_id = node.body_frame

        self._status = wiring.publisher(
            "status", DiagnosticArray, session.nodes if node.name == "mission" else self.others, LATCHED
        )
        self._diagnostics, self._diagnosed = wiring.publisher("/diagnostics", DiagnosticArray), 0.0
        self._cmd_applied = wiring.publisher("cmd_applied", TwistStamped, ["recorder"])
        wiring.subscribe("heartbeat", Header, self._on_heartbeat, self.others, LATCHED, wakes=True)
        wiring.subscribe(
            "mission/status", DiagnosticArray, self._on_progress, ["mission"], LATCHED, wakes=True
        )
        ours = [session.controller]
        by_sticks, by_wrench = ([], ours) if session.wrench else (ours, [])
        # A topic on which our controller is silent need not wake a lockstep, whose every tick would pay.
        foreign = not (self._ours and session.lockstep)
        wiring.listen(
            "cmd_vel_stamped", TwistStamped, self._on_stamped, by_sticks, wakes=foreign or not session.wrench
        )
        if session.plant not in ("ardrone", "emulator"):
            wiring.listen(
                "cmd_wrench", WrenchStamped, self._on_wrench, by_wrench, wakes=foreign or session.wrench
            )
        wiring.listen("cmd_vel", Twist, self._on_plain, wakes=not session.lockstep)
        Pilot(self)

    # What a plant may override. Each returns its refusal in words, or None.

    def seconds(self) -> float:
        """The supervisor's clock."""
        return self.node.now / SECOND

    def vitals(self) -> Vitals:
        raise NotImplementedError

    def diagnose(self) -> dict[str, str]:
        """What it adds to /diagnostics, once a second."""
        return {}

    def timing(self) -> str:
        """How its loop has failed to keep its pace, if it has."""
        return ""

    def takeoff(self) -> str | None:
        if self.supervisor.state in (State.LANDING, State.EMERGENCY):
            return f"the vehicle's state is {self.supervisor.state}"
        self.supervisor.takeoff()
        return None

    def cut_motors(self) -> str | None:
        self.supervisor.cut_motors()
        return None

    def clear_emergency(self) -> str | None:
        if self.supervisor.state is State.EMERGENCY:
            self.supervisor.state = State.LANDED
        return None

    def flat_trim(self) -> str | None:
        return None

    def accepts(self, stamp: int) -> bool:
        """Whether a command with this stamp is recent enough."""
        return True

    # What comes in.

    def ask_takeoff(self) -> None:
        """It happens as soon as the pre-flight check passes, unless that takes too long."""
        if self.supervisor.state is State.LANDED and not self.ending:
            self._takeoff = self._takeoff or Patience()
        elif self.supervisor.state is State.EMERGENCY:
            self._refuse("the vehicle is in emergency: clear it first, with `quad reset`")

    def land(self) -> None:
        if self.supervisor.state is State.LANDED and self._takeoff and self.node.session.manner.autostart:
            # Or the mission would ask for the take-off again.
            self.end("interrupted", "it was told to land before it took off")
        self._takeoff = None
        self.supervisor.land()

    def _on_heartbeat(self, beat: Header) -> None:
        name, _, reason = beat.frame_id.partition(" ")
        self.heard[name] = stamp_of(beat.stamp)
        self.beats[name] += 1
        if reason:
            self.end(reason, f"{name} was told to end" if reason == "interrupted" else f"{name} cannot go on")

    def _on_progress(self, message: DiagnosticArray) -> None:
        progress = record_of(Progress, message)
        self.progress[progress.stamp] = progress

    def _on_stamped(self, message: TwistStamped) -> None:
        if self.accepts(stamp := stamp_of(message.header.stamp)):
            self.answered = stamp
            self._steer(message.twist)

    def _on_plain(self, twist: Twist) -> None:
        if not (self._ours and self.supervisor.wanted):  # ours sends each command on both topics
            self._steer(twist)

    def _steer(self, twist: Twist) -> None:
        # ardrone_autonomy's rule: a non-zero angular.x or .y means "level, but do not brake".
        sticks = twist_of(twist)
        hover = means_hover(sticks) and means_hover((twist.angular.x, twist.angular.y, 0.0, 0.0))
        self.command(Mode.HOVER if hover else Mode.STICKS, sticks)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self.answered = stamp_of(message.header.stamp)
        self.command(Mode.WRENCH, wrench_of(message.wrench))

    def command(self, mode: Mode, values: Any) -> None:
        self.supervisor.command(self.seconds(), mode, values)

    def obey(self, progress: Progress) -> None:
        self.supervisor.wanted = progress.request != "hover"
        if progress.request == "takeoff":
            self.ask_takeoff()
        elif progress.request == "land":
            self.land()
        elif progress.request == "stop" and self.supervisor.state.down:
            self.end()

    # The flight's course.

    def crowded(self) -> bool:
        return bool(self.node.ros.count_publishers("status") > 1)

    def connect(self) -> bool:
        """Wait for every node to confirm its topics. False if the stack was told to end first."""

        def missing() -> list[str]:
            if self.crowded():
                raise InputError(
                    "another plant runs in this ROS domain and namespace: stop it, or use another one"
                )
            return [] if self.ending else [name for name in self.others if name not in self.heard]

        return self.node.connect(missing)

    def lose(self, name: str) -> None:
        self.lost.add(name)
        reason = f"{self.node.session.role(name)}_lost"
        self.supervisor.note(reason, detail := f"the {name} node fell silent")
        self.supervisor.fail(reason, detail)

    def end(self, reason: str = "", detail: str = "") -> None:
        """Land if it flies, and then end the stack."""
        self.ending, self._takeoff = self.ending or Patience(), None
        self.supervisor.note(reason, detail)
        self.supervisor.land()

    def _refuse(self, why: str) -> None:
        self._takeoff, self._refusal = None, why
        self.node.say(f"no take-off: {why}")
        if self.node.session.manner.autostart:
            self.end("takeoff_refused", why)

    def end_on_signal(self) -> None:
        self.end("interrupted", "the stack was told to end")

    def observe(self) -> Vitals:
        supervisor = self.supervisor
        if signals.received:
            self.end_on_signal()
        elif self.lost and supervisor.state.down:
            self.end()
        if self._takeoff:
            self._refusal = self.takeoff() or ""
            if not self._refusal:
                self._takeoff = None
            elif self._takeoff.over(PREFLIGHT):
                self._refuse(self._refusal)
            elif self._takeoff.waited > 3.0:
                self.node.say(f"waiting to take off: {self._refusal}", every=PREFLIGHT)
        supervisor.safety = self.node.settings.safety
        supervisor.observe(self.seconds(), vitals := self.vitals())
        if self.ending:
            supervisor.land()  # also a drone that has only now been seen in the air
        while supervisor.notices:
            self.node.say(supervisor.notices.pop(0))
        return vitals

    def publish_applied(self, order: Order) -> None:
        fill_twist(self._applied.twist, order.command)
        self._cmd_applied.publish(restamp(self._applied, self.node.now))

    def publish_status(self) -> None:
        supervisor, last = self.supervisor, self.status
        ended = bool(self.ending and (supervisor.state.down or self.ending.over(LAST_LANDING)))
        if ended and not supervisor.state.down:
            self.node.say("giving up: the vehicle has not confirmed its landing, and may still be in the air")
        self.status = supervisor.status(self.node.now, self.episode)._replace(
            detail=self._refusal or supervisor.detail, ended=ended, timing=self.timing()
        )
        if self.status.timing and not last.timing:
            self.node.say(self.status.timing)
        if supervisor.reason not in ("", last.reason, "interrupted", "takeoff_refused"):
            self.node.say(f"{supervisor.reason}: {supervisor.detail}")
        self.repeat_status()
        if time.monotonic() > self._diagnosed + 1.0:
            self._diagnosed = time.monotonic()
            self._mention_unheard_commands()
            self._diagnostics.publish(
                diagnostics_message(self.status, self.node.ros.get_fully_qualified_name(), self.diagnose())
            )

    def _mention_unheard_commands(self) -> None:
        session = self.node.session
        watched = self._ours and self.supervisor.engaged and session.plant != "external"
        if watched and self.node.ros.count_publishers("cmd_vel") > (not session.wrench):
            cure = "publish on teleop/cmd_vel, or start with --controller none"
            self.node.say(
                f"another node's cmd_vel is ignored while {session.controller} flies: {cure}", every=60.0
            )

    def repeat_status(self) -> None:
        status = self.status
        level = DiagnosticStatus.ERROR if status.reason else DiagnosticStatus.OK
        self._status.publish(record_message(status, "plant", str(status.state), level))

    def part(self) -> None:
        """Stay until the others have the last status, since it leaves with this process."""
        self.node.sign_off()
        patience = Patience()
        while not patience.over(silence() + FAREWELL) and any(
            self.heard.get(name) != self.status.stamp for name in self.others if name not in self.lost
        ):
            self.node.wiring.spin()
