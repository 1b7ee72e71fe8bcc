"""A whole flight of `quad fly --plant emulator` in simulated time, with no nodes and no sockets.

The mission, the controller, the supervisor and the bridge's logic are those that the nodes run.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from quad_control.ardrone.closed_loop import ClosedLoop
from quad_control.ardrone.driver import Driver
from quad_control.ardrone.emulator.drone import Drone
from quad_control.control.guard import GainGuard
from quad_control.control.live import LiveController
from quad_control.core.parameters import updated, values
from quad_control.core.timing import SECOND, STATUS_NS, TICK, TICK_NS
from quad_control.core.vectors import ZERO4, Vec3, xyz
from quad_control.mission.mission import Mission
from quad_control.report.course import OFF_COURSE, too_far
from quad_control.safety.fence import Brakes
from quad_control.safety.status import Authority, State, Status
from quad_control.safety.supervisor import PREFLIGHT
from quad_control.stack.choices import Options, choose
from quad_control.trajectory.knots import Track
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Mode
from quad_control.wind.source import Weather, WindSource

NO_REFERENCE = (np.nan, np.nan, np.nan)


class EmulatedFlight:
    """`options` are `quad fly`'s flags. Between calls of `run`, the caller may break anything."""

    def __init__(self, options: Options) -> None:
        session, settings, self.notes = choose("fly", {**options, "plant": "emulator"})
        plant, vehicle = settings["plant"].own, session.known_vehicle
        self._bridge = plant.bridge
        self.drone = Drone(plant.emulator, plant.airframe, session.seed)
        self.loop = ClosedLoop(self.drone, values(plant.bridge.limits))
        self._driver = Driver(vehicle, plant.safety, self.loop.estimator, expects_commands=True)
        self.supervisor = self._driver.supervisor
        self.mission = Mission(settings["mission"].own, session.limits, Brakes.of(vehicle), session.manner)
        self.guard = GainGuard(LiveController(settings[session.controller].own.gains), vehicle)
        self._wind, self._weather = WindSource(settings["wind"].own, session.seed, 0), Weather()
        self.status, self._track, self._started_at = Status(0), Track(), -1
        self.progress = self.mission.update(self.status)[0]
        self.stamp, self.refusal = 0, ""
        self._rows: list[tuple[Vec3, Vec3, Vec3]] = []  # the truth, odom and the reference

    def change(self, **settings: Any) -> None:
        """The emulator's settings."""
        self.drone.settings = updated(self.drone.settings, settings)

    @property
    def over(self) -> bool:
        return bool(self.progress.outcome) or (bool(self.refusal) and self.stamp > PREFLIGHT * SECOND)

    def run(self, seconds: float = 300.0, each_tick: Callable[[], object] = lambda: None) -> None:
        """For that long, or until the flight is over."""
        for _ in range(round(seconds / TICK)):
            if self.over:
                return
            each_tick()
            self._tick()

    def run_to(self, phase: str) -> None:
        while self.progress.phase != phase and not self.over:
            self.run(0.1)

    def _tick(self) -> None:
        loop, supervisor, now = self.loop, self.supervisor, self.loop.now
        link = loop.status()
        if link.battery is not None:
            self._driver.receive(loop.estimate, now - link.navdata_age)
        if self.progress.request == "takeoff" and supervisor.state is State.LANDED:
            refusal = self._driver.refusal(link, False, self._bridge.land_battery, now)
            self.refusal = refusal or loop.protocol.takeoff(now) or ""
            link = loop.status()
        elif self.progress.request == "land":
            supervisor.land()
        supervisor.observe(now, vitals := self._driver.vitals(link, self._bridge.land_battery, now))
        if self.stamp % STATUS_NS == 0:
            self._report()
        wanted = self._control(vitals.body) if vitals.age < TICK else None
        order = supervisor.decide()
        self._driver.apply(order, link, now, loop.command, loop.protocol.land)
        in_charge = wanted and supervisor.authority is Authority.CONTROLLER
        reference = wanted if wanted and in_charge else NO_REFERENCE
        self._rows.append((self.drone.body.position, vitals.body.position, reference))
        self.drone.air = self._weather.draw(self._wind, self.stamp)[0]
        loop.run(TICK)
        self.stamp += TICK_NS

    def _report(self) -> None:
        self.status = self.supervisor.status(self.stamp)
        self.guard.on_status(self.status)
        self.progress, (stamps, knots) = self.mission.update(self.status)
        if stamps:
            self._track.extend(stamps, knots)

    def _control(self, sensed: Body) -> Vec3 | None:
        """Answer the latest odom, if the controller is in charge. Returns where it should be."""
        status, controller, stamp = self.status, self.guard.controller, self.stamp
        if not status.engaged:
            return None
        now = self._track.at(stamp)
        if self._started_at != status.engaged_at:
            self._started_at = status.engaged_at
            controller.start(stamp, sensed, now, status.applied)
        ahead = self._track.at(stamp + round(controller.lookahead * SECOND))
        command = self.guard.step(stamp, sensed, now, ahead, False)
        self.supervisor.command(self.loop.now, Mode.HOVER if command == ZERO4 else Mode.STICKS, command)
        return xyz(now.position)

    @property
    def truth(self) -> np.ndarray:
        """The true position at each tick."""
        return np.array([row[0] for row in self._rows])

    @property
    def drift(self) -> float:
        """The farthest that the drone has been from where odom had it."""
        rows = np.array(self._rows)
        return float(np.linalg.norm(rows[:, 0] - rows[:, 1], axis=1).max())

    @property
    def strayed(self) -> float:
        """The farthest that it has been from the reference, while the controller was in charge."""
        rows = np.array(self._rows)
        return float(np.nan_to_num(np.linalg.norm(rows[:, 0] - rows[:, 2], axis=1)).max())

    @property
    def outcome(self) -> str:
        """The failsafe that ended it, or else whether it stayed on course. Empty while it flies."""
        if self.drone.crashed:
            return "crashed"
        if not self.progress.outcome:
            return "takeoff_refused" if self.over else ""
        return (
            OFF_COURSE
            if too_far(self.strayed) and self.progress.outcome == "completed"
            else self.progress.outcome
        )
