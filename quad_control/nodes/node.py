"""What every node has: parameters, topics, a voice, and its place in the start and the end of a flight."""

import gc
import re
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Header

from quad_control.core.errors import InputError
from quad_control.core.events import parse_events
from quad_control.core.priority import raise_priority
from quad_control.core.timing import SECOND
from quad_control.logs.records import Notice, record_of
from quad_control.nodes import signals
from quad_control.nodes.messages import header, record_message
from quad_control.nodes.parameters import Parameters
from quad_control.nodes.wiring import LATCHED, POLL, Wiring
from quad_control.safety.status import Status
from quad_control.stack import direct, registry

STARTUP = 60.0  # s for every node to appear
SILENCE = 5.0  # s after which a node counts as lost; DDS may take 3 s to resend a message
PARTING = 1.5  # s that a node which was told to end waits for a silent plant
FAREWELL = 1.0  # s that an ending node waits for the recorder, on top of the recorder's own wait
MISSED = 0.3  # s without a status, after which a node looks whether the bridge is alive
FIRST = "parameters"  # the text of the notice with which a node reports all its values
LAST = "sent"  # and of the one with which it reports how many messages the log should hold


def silence() -> float:
    """How long a node may be silent. Less is enough once one is known to have died."""
    return PARTING if signals.bereaved else SILENCE


class Patience:
    """Counts waiting, but not a stall of this process: then the others have most likely stalled too."""

    def __init__(self) -> None:
        self.waited, self._last = 0.0, time.monotonic()

    def over(self, limit: float) -> bool:
        now = time.monotonic()
        self.waited, self._last = self.waited + min(now - self._last, 5 * POLL), now
        return self.waited > limit


class StackNode:
    def __init__(self, name: str) -> None:
        self.name, self.ros = name, Node(name)
        self.now = 0  # the stamp of the tick at hand
        self.on_change: Callable[[dict[str, Any], bool], None] = lambda changes, by_user: None
        self.parameters = Parameters(self.ros, name, self._changed)
        self.session = self.parameters.session
        self.wiring = Wiring(self.ros, self.session.nodes)
        prefix = f"{self.ros.get_namespace()}/".lstrip("/")
        self.odom_frame, self.body_frame = f"{prefix}odom", f"{prefix}base_link"
        self._notices = self.wiring.publisher("events", DiagnosticArray, ["recorder"])
        self._heartbeat = self.wiring.publisher("heartbeat", Header, qos=LATCHED)
        self._events = parse_events(self.parameters.settings.common.events)
        touched = {name.lower() for event in self._events for name in event.changes}
        self._before_events = {
            key: value for key, value in self.parameters.settings.values().items() if key in touched
        }
        self._next_event = self._episode = 0
        self._said: dict[str, float] = {}
        self.address = registry.Address(self.ros.context.get_domain_id(), self.ros.get_namespace().strip("/"))
        if name == "plant" and self.session.plant == "ardrone":
            drone = registry.Drone(self.session.ip, self.settings.at_port, self.settings.navdata_port)
            self._claims = registry.hold_bridge(drone, self.address)

    @property
    def settings(self) -> Any:
        return self.parameters.settings.own

    def say(self, text: str, *, every: float = 0.0) -> None:
        """Tell the user and the log. With `every`, the same words wait that long, whatever their numbers."""
        if every:
            if time.monotonic() < self._said.get(words := re.sub(r"[\d.]+", "", text), 0.0):
                return
            self._said[words] = time.monotonic() + every
        self.ros.get_logger().warning(text)
        self._notify(text, {})

    def _notify(self, text: str, changes: dict[str, Any]) -> None:
        self._notices.publish(record_message(Notice(self.now, self.name, text, changes), self.name, text))

    def _changed(self, changes: dict[str, Any], by_user: bool) -> None:
        self._notify("set" if by_user else "changed", changes)
        self.on_change(changes, by_user)

    def run_events(self, stamp: int, episode: int) -> None:
        """Apply the scenario's events that are due. A new episode undoes them, and runs them again."""
        if episode != self._episode:
            if self._next_event:
                self.parameters.set(self._before_events)
            self._episode, self._next_event = episode, 0
        while self._next_event < len(self._events) and stamp - episode >= round(
            self._events[self._next_event].time * SECOND
        ):
            self._next_event += 1
            self.parameters.set(self._events[self._next_event - 1].changes)

    def connect(self, waiting_for: Callable[[], list[str]] = list) -> bool:
        """Wait until this node's topics are matched. False if it was told to end first."""
        patience = Patience()
        while missing := waiting_for() or self.wiring.unmatched():
            if signals.received or signals.bereaved:
                return False
            if patience.over(STARTUP):
                raise InputError(f"gave up after {STARTUP:g} s of waiting for: {', '.join(missing)}")
            self.wiring.spin(0.005)
        gc.freeze()  # a full collection of all that was imported would cost ticks
        if not self.session.lockstep and self.name in (self.session.host, self.session.controller):
            raise_priority()
        self._notify(FIRST, self.parameters.settings.values())
        for publisher in self.wiring.recorded.values():
            publisher.sent = 0  # the recorder may not have been listening
        return True

    def sign_off(self) -> None:
        """Notices need no count, since this one arrives after them."""
        recorded = self.wiring.recorded
        self._notify(LAST, {topic: recorded[topic].sent for topic in recorded if topic != "events"})

    def beat(self, stamp: int, reason: str = "") -> None:
        """Tell the plant that this node has dealt with the status at `stamp`, and any reason to land."""
        self._heartbeat.publish(
            header(stamp, f"{self.name} {reason or 'interrupted' * signals.received}".strip())
        )


class Follower:
    """The main loop of a node that answers the plant's statuses."""

    def __init__(self, node: StackNode, on_status: Callable[[Status], object]) -> None:
        self._node, self._on_status = node, on_status
        self.status: Status | None = None
        self.trouble = ""  # a reason for the plant to land
        self.holding = False  # while set, a simulation waits for this node, however long it takes
        self._dealt_with = 0
        self._silence = Patience()
        self._drone: registry.Drone | None = None  # that a bridge on this machine flies
        node.wiring.subscribe(
            "status", DiagnosticArray, self._heard, [node.session.host], LATCHED, wakes=True
        )

    def _heard(self, message: DiagnosticArray) -> None:
        self._silence = Patience()
        status = record_of(Status, message)
        if status != self.status:  # a plant that waits repeats itself, to show that it lives
            self.status = status
            self._node.now = max(self._node.now, status.stamp)
            self._on_status(status)
        if not self.holding:
            self._dealt_with = status.stamp
        self._node.beat(self._dealt_with, self.trouble)

    def run(
        self, each_turn: Callable[[], object] = lambda: None, on_ready: Callable[[], object] = lambda: None
    ) -> None:
        """Until the flight has ended, or the plant is lost."""
        node = self._node
        if not node.connect():
            return
        if node.session.plant == "ardrone":
            self._drone = registry.bridges().get(node.address)
        on_ready()
        node.beat(0)
        while not (self.status and self.status.ended):
            node.wiring.spin()
            each_turn()
            lost = self._silence.over(
                PARTING if signals.received else SILENCE if self.status else 2 * STARTUP
            )
            if self._drone and self._silence.waited > MISSED and node.address not in registry.bridges():
                self._rescue(self._drone)
                return
            if lost:
                return

    def _rescue(self, drone: registry.Drone) -> None:
        """Land the drone of a bridge that has died. Of the survivors, the one that does so speaks."""
        node, landing = self._node, False

        def announce() -> None:
            nonlocal landing
            landing = True
            node.say("the bridge has died with the drone in the air: landing it")

        answer = direct.rescue(drone, announce)
        if landing or not answer.done:
            node.say(answer.text)

    def part(self) -> None:
        """Stay until the plant leaves, when the recorder has it all. Unread messages go with a process."""
        node, patience = self._node, Patience()
        if self.status and self.status.ended:
            node.sign_off()
            while node.ros.count_publishers("status") and not patience.over(SILENCE + FAREWELL):
                node.wiring.spin(0.005)
