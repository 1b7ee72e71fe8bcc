"""Gazebo or the built-in simulator as the plant, in lockstep with the other nodes."""

import time
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped, WrenchStamped
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Empty
from std_srvs.srv import Empty as EmptyService

from quad_control.core.timing import SECOND, STATUS_NS, TICK, TICK_NS
from quad_control.nodes import signals
from quad_control.nodes.messages import fill_wrench, restamp
from quad_control.nodes.node import SILENCE, Patience, StackNode, silence
from quad_control.nodes.odometry import OdometryOut, weather_of
from quad_control.nodes.warden import Warden
from quad_control.safety.status import State
from quad_control.safety.supervisor import Supervisor, Vitals
from quad_control.sim.gazebo import Gazebo
from quad_control.sim.simulator import Simulator
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Mode

# How far the simulation may run ahead of a node's answers. The mission's requests act exactly this late.
LEAD = 2 * STATUS_NS
RECORDER_LEAD = 6 * STATUS_NS  # some 400 messages: Fast DDS drops what exceeds 512 in a receiver's queue
EPISODE_GAP = 3 * SECOND  # stamps jump by this at a reset: past every block that was sent ahead
DISCOVERY = 3.5  # s for DDS to match a node of someone else, which confirms nothing
REMINDER = 0.3  # s between repeats of the status while time stands still


class SimulatedPlant(Warden):
    def __init__(self, node: StackNode) -> None:
        session, wiring = node.session, node.wiring
        ours = session.controller != "none"
        supervisor = Supervisor(
            node.settings.safety,
            session.known_vehicle,
            expects_commands=ours,
            controller_lifts=session.wrench and ours,
            simulated=True,
        )
        super().__init__(node, supervisor)
        self._odom, self._truth = OdometryOut(node, "odom"), OdometryOut(node, "ground_truth")
        self._wrench_applied, self._wrench = (
            wiring.publisher("wrench_applied", WrenchStamped, ["recorder"]),
            WrenchStamped(),
        )
        self._wrench.header.frame_id = node.body_frame
        self._clock = wiring.publisher("/clock", Clock)
        self._weather = weather_of(node)
        self._resetting = self._joined = False
        wiring.listen("sim/reset", Empty, self._on_reset, ["learner"], wakes=session.task == "learn")
        node.ros.create_service(EmptyService, "sim/reset", self._on_reset)
        mover = Gazebo(node.settings.airframe, session.gui) if session.plant == "gazebo" else None
        self._simulator = Simulator(node.settings.airframe, session.cmd_vel, session.seed, mover)
        node.on_change = lambda *_: setattr(self._simulator, "airframe", node.settings.airframe)
        self._due = self._reminded = 0.0

    def _on_reset(self, _: Any, reply: Any = None) -> Any:
        self._resetting = True
        return reply

    def _on_stamped(self, message: TwistStamped) -> None:
        """Someone else's node joins the lockstep by answering two ticks in a row with their stamps."""
        before = self.answered
        super()._on_stamped(message)
        self._joined |= self.answered == before + TICK_NS

    def clear_emergency(self) -> str | None:
        return "it has crashed: call sim/reset" if self._simulator.crashed else super().clear_emergency()

    def run(self) -> None:
        node = self.node
        if not self.connect():
            return
        if node.session.controller == "none" and node.session.manner.autostart:
            patience = Patience()
            while not (patience.over(DISCOVERY) or self.ending):
                self._spin(SILENCE)
        self._wait(lambda: 0 in self.progress, "mission")
        self._opening = self.progress.pop(0, None)
        self._begin_episode()
        while True:
            reports = node.now % STATUS_NS == 0
            if reports:
                self._hear_the_others()
            node.run_events(node.now, self.episode)
            vitals = self.observe()
            if reports:
                self.publish_status()
                self._clock.publish(Clock(clock=Time(sec=node.now // SECOND, nanosec=node.now % SECOND)))
                if self.status.ended:
                    self.part()
                    return
            self._tick(vitals.body)

    def _begin_episode(self) -> None:
        self.node.run_events(self.episode, self.episode)
        height = self.node.settings.start_height
        self._simulator.reset(Body((0.0, 0.0, height)))
        self.supervisor.reset(State.FLYING if height else State.LANDED)
        if self._opening:
            self.obey(self._opening)

    def _hear_the_others(self) -> None:
        node = self.node
        for name in self.others:
            needed = node.now - (RECORDER_LEAD if name == "recorder" else LEAD)
            if needed >= self.episode:
                self._wait(lambda name=name, needed=needed: self.heard.get(name, 0) >= needed, name)  # type: ignore[misc]
        asked_at = node.now - LEAD
        if asked_at >= self.episode and self._wait(lambda: asked_at in self.progress, "mission"):
            self.obey(self.progress[asked_at])
        self.progress = {stamp: progress for stamp, progress in self.progress.items() if stamp > asked_at}
        if self._resetting:
            self._resetting = False
            self._wait(lambda: self.heard.get("recorder", 0) >= self.status.stamp, "recorder")
            self.episode = node.now = node.now + EPISODE_GAP
            self._begin_episode()

    def vitals(self) -> Vitals:
        simulator = self._simulator
        height, climb = simulator.body.position[2], simulator.body.velocity[2]
        # Leaning into the wind, it touches with one leg well before its centre is down.
        down = height < 0.01 or (height < 0.1 and climb > -0.05)
        return Vitals(simulator.measure(), None, height > 0.6 and abs(climb) < 0.1, down, simulator.crashed)

    def _tick(self, sensed: Body) -> None:
        node, simulator, now = self.node, self._simulator, self.node.now
        self._odom.publish(now, sensed)
        self._truth.publish(now, simulator.body)
        self._keep_pace()
        controller = node.session.controller
        if self.status.engaged and (controller != "none" or self._joined) and "mission" not in self.lost:
            self._joined = self._wait(lambda: self.answered == now, controller)
        self._wait(lambda: self._weather.covers(now), "wind")
        order = self.supervisor.decide()
        simulator.step(order, *self._weather.take(now))
        if order.mode is Mode.WRENCH:
            fill_wrench(self._wrench.wrench, order.command)
            self._wrench_applied.publish(restamp(self._wrench, now))
        else:
            self.publish_applied(order)
        node.now += TICK_NS

    def _keep_pace(self) -> None:
        speed = self.node.session.speed
        if speed:
            self._due = max(self._due + TICK / speed, time.monotonic() - 0.1)
            while (left := self._due - time.monotonic()) > 0:
                self._spin(left)

    def _wait(self, done: Callable[[], bool], name: str) -> bool:
        """Time stands still until `done`, or until the node `name` counts as lost."""
        patience, beats = Patience(), self.beats[name]
        while not done():
            if name in self.lost or (name == "learner" and self.ending):
                return False
            if name == "learner" and beats != (beats := self.beats[name]):  # it lives, and holds the clock
                patience = Patience()
            if patience.over(silence()):
                if name != "none":
                    # A controller without a reference is silent too.
                    mission_silent = self.heard.get("mission", 0) < self.status.stamp
                    self.lose("mission" if mission_silent and name == self.node.session.controller else name)
                return False
            self._spin(SILENCE)
        return True

    def _spin(self, timeout: float) -> None:
        if signals.received:
            self.end_on_signal()
        self.node.wiring.spin(timeout)
        if self.node.now and time.monotonic() > self._reminded + REMINDER:
            self.repeat_status()

    def repeat_status(self) -> None:
        self._reminded = time.monotonic()
        super().repeat_status()
