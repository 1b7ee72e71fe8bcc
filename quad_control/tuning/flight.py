"""A PID and its tuner flying a plant in simulated time, with no ROS: for experiments and benchmarks."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from quad_control.control.live import LiveController
from quad_control.control.trial import Trial
from quad_control.core.timing import SECOND, STATUS_NS, TICK, TICK_NS, ticks
from quad_control.core.vectors import ZERO, ZERO4, Vec3, Vec4, heading
from quad_control.safety.status import Authority, State, Status
from quad_control.sim.simulator import Simulator
from quad_control.trajectory.curve import Curve
from quad_control.trajectory.knots import KNOT_NS, Setpoint, Track
from quad_control.tuning.methods import make_tuner
from quad_control.tuning.settings import PidSettings
from quad_control.tuning.tuner import Tick, Tuner
from quad_control.tuning.worker import Inline
from quad_control.vehicle.body import Body
from quad_control.vehicle.orders import Mode, Order
from quad_control.wind.models import Wind
from quad_control.wind.source import Weather, WindSource

Reference = Callable[[float], Setpoint]  # of the seconds since it was given
HOVER: Vec4 = (0.0, 0.0, 1.0, 0.0)
CALM = Wind()


class Plant(Protocol):
    @property
    def body(self) -> Body: ...

    def measure(self) -> Body | None:
        """None where no odom arrives on this tick."""

    def step(self, order: Order, air: Vec3 = ZERO) -> None: ...


def hovering(simulator: Simulator) -> Simulator:
    simulator.reset(Body(HOVER[:3]))
    return simulator


def staying_at(place: Vec4) -> Reference:
    return lambda _: Setpoint(place)


STAY = staying_at(HOVER)


def along(curve: Curve, *, wait: float = 0.0) -> Reference:
    """As a controller gets it from the mission, after `wait` seconds at its start."""
    stamps, track = range(0, math.ceil(curve.duration * SECOND) + 2 * KNOT_NS, KNOT_NS), Track()
    track.extend(stamps, [curve.knot(stamp / SECOND) for stamp in stamps])
    return lambda time: track.at(round((time - wait) * SECOND))


class Flight:
    """It starts in the air. `status` may be assigned, to play the part of a pilot or a failsafe."""

    def __init__(self, plant: Plant, settings: PidSettings, wind: Wind = CALM, seed: int = 0) -> None:
        self.plant, self.settings = plant, settings
        self.controller = LiveController(settings.gains)
        self.trial = Trial(self.controller)
        self.tuner: Tuner | None = None
        self.status = Status(0, State.FLYING, Authority.CONTROLLER, engaged=True, fence_radius=50, ceiling=50)
        self.stamp, self._command = 0, ZERO4
        self._wind, self._weather = WindSource(wind, seed, 0), Weather()

    def start_tuning(self) -> Tuner:
        self.tuner = make_tuner(self.settings, self.trial, Inline())
        self.tuner.on_status(self.status._replace(stamp=self.stamp))
        return self.tuner

    def fly(
        self, seconds: float, reference: Reference = STAY, until: Callable[[], bool] = bool
    ) -> np.ndarray:
        """(ticks, 2, 4): the true x, y, z and yaw, and those of the reference."""
        rows = []
        for tick in range(ticks(seconds)):
            now, body = reference(tick * TICK), self.plant.body
            rows.append(((*body.position, heading(body.attitude)), now.position))
            if self.stamp % STATUS_NS == 0:
                status = self.status._replace(stamp=self.stamp)
                if self.tuner:
                    self.tuner.on_status(status)
                self.trial.on_status(status)
            if sensed := self.plant.measure():
                self._command = self._answer(sensed, now, reference(tick * TICK + self.controller.lookahead))
            while not self._weather.covers(self.stamp):
                air, rates = self._wind.next_blocks()
                self._weather.air.extend(*air)
                self._weather.rates.extend(*rates)
            self.plant.step(Order(Mode.STICKS, self._command), self._weather.take(self.stamp)[0])
            self.stamp += TICK_NS
            if until():
                break
        return np.array(rows)

    def tune(self, reference: Reference = STAY, seconds: float = 150.0) -> tuple[Tuner, np.ndarray]:
        """Fly until the tuner has finished."""
        tuner = self.start_tuning()
        return tuner, self.fly(seconds, reference, lambda: tuner.finished)

    def _answer(self, sensed: Body, now: Setpoint, ahead: Setpoint) -> Vec4:
        if self.controller.state is None:
            self.controller.start(self.stamp, sensed, now, ZERO4)
        self.trial.watch(self.stamp, sensed, now)
        command = self.controller.step(self.stamp, sensed, now, ahead, False)
        return self.tuner.step(Tick(self.stamp, sensed, now, command)) if self.tuner else command
