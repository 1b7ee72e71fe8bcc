"""Where the drone was at the newest pose, and what its own velocity lacks: a Kalman filter."""

from typing import Generic, NamedTuple, TypeVar

from quad_control.ardrone.history import Reckoned
from quad_control.core.scalar import blend, decay
from quad_control.core.vectors import Vec3

Place = TypeVar("Place", float, complex)  # a height, or x + iy


class Drift(NamedTuple):
    """How dead reckoning errs: a random walk, and an error in speed that comes and goes."""

    walk: float  # m per √s
    speed: float  # m/s, RMS
    memory: float  # s for which an error in speed lasts


# Horizontal and vertical.
USUAL = (Drift(0.005, 0.045, 0.3), Drift(0.003, 0.015, 2.0))  # sized from the TU Delft flight
LOW = (Drift(0.012, 0.05, 1.0), Drift(0.012, 0.05, 1.0))  # in the sonar's dead zone
DEAF = (Drift(0.012, 0.15, 2.0), Drift(0.012, 0.2, 1.0))  # above it, without an altitude
UNSEEN_SPEED = 2.0  # m/s that the drone may have flown at while no navdata came
LONG_PAUSE, LONG_DRIFT = 0.5, 0.1  # s without a pose, and the error after it as a share of the distance
TURN_BANDWIDTH = 3.0  # rad/s


class AxisFilter(Generic[Place]):
    def __init__(self, place: Place, drift: Drift, doubt: float) -> None:
        self.place: Place = place
        self.speed_error: Place = 0.0 * place
        self.drift = drift
        self._covariance = (doubt**2, 0.0, drift.speed**2)  # of the place, of both, of the speed error

    def predicted(self, step: Place, elapsed: float) -> Place:
        """The place after `elapsed` seconds, which may be negative, in which the drone reckoned `step`."""
        return self.place + step + self.speed_error * self._reach(elapsed)

    def speed_error_after(self, elapsed: float) -> Place:
        return self.speed_error * decay(max(elapsed, 0.0) / self.drift.memory)

    def advance(self, step: Place, elapsed: float, stray: float) -> None:
        """`stray` is how far the drone may have moved besides, in m."""
        keep, reach = decay(elapsed / self.drift.memory), self._reach(elapsed)
        place, both, speed = self._covariance
        fresh = self.drift.speed**2 * (1.0 - keep * keep)
        place += reach * (2.0 * both + reach * (speed + fresh / 3.0)) + self.drift.walk**2 * elapsed
        both = keep * (both + reach * speed) + 0.5 * reach * fresh
        self._covariance = (place + stray**2, both, keep * keep * speed + fresh)
        self.place, self.speed_error = self.predicted(step, elapsed), self.speed_error * keep

    def correct(self, error: Place, noise: float) -> None:
        """`error` is a pose less its prediction."""
        place, both, speed = self._covariance
        total = place + noise**2
        self.place += error * (place / total)
        self.speed_error += error * (both / total)
        self._covariance = (place * noise**2 / total, both * noise**2 / total, speed - both * both / total)

    def _reach(self, elapsed: float) -> float:
        memory = self.drift.memory
        return elapsed if elapsed < 0.0 else memory * (1.0 - decay(elapsed / memory))


class Fix:
    """`time` is that of the newest pose. Each `own` is the drone's own motion from then to another time."""

    def __init__(self, time: float, position: Vec3, heading: float, doubt: float) -> None:
        self.time, self.speed_scale, self._heading = time, 1.0, heading
        self._flat = AxisFilter(complex(*position[:2]), USUAL[0], doubt)
        self._upward = AxisFilter(position[2], USUAL[1], doubt)

    def predicted(self, elapsed: float, own: Reckoned) -> tuple[Vec3, float]:
        """The position and the heading, in odom."""
        flat = self._flat.predicted(self.speed_scale * own.flat, elapsed)
        return (flat.real, flat.imag, self._upward.predicted(own.rise, elapsed)), self._heading + own.turn

    def speed_error(self, elapsed: float) -> Vec3:
        flat = self._flat.speed_error_after(elapsed)
        return (flat.real, flat.imag, self._upward.speed_error_after(elapsed))

    def update(self, time: float, own: Reckoned, error: Vec3, turn: float, noise: float, deaf: bool) -> None:
        """Takes a pose's difference from its prediction. One that was overtaken does not move `time` back."""
        flat, upward, elapsed = self._flat, self._upward, time - self.time
        if elapsed > 0.0:
            flat.drift, upward.drift = DEAF if deaf else LOW if own.blind else USUAL
            stray = UNSEEN_SPEED * own.unseen + LONG_DRIFT * own.path * (elapsed > LONG_PAUSE)
            flat.advance(self.speed_scale * own.flat, elapsed, stray)
            upward.advance(own.rise, elapsed, stray)
            self._heading += own.turn + turn * blend(TURN_BANDWIDTH, elapsed)
            self.time = time
        flat.correct(complex(*error[:2]), noise)
        upward.correct(error[2], noise)
