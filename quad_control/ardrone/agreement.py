"""Whether the poses of one flight agree with the drone's own motion."""

import math

from quad_control.ardrone.fix import UNSEEN_SPEED
from quad_control.ardrone.history import History, Reckoned
from quad_control.ardrone.preflight import Noise
from quad_control.core.scalar import decay, wrap
from quad_control.core.vectors import ZERO, Vec3, add, norm, scale, sub

GATE, WIDEST_GATE = 0.1, 0.5  # m between a pose and its prediction, besides the noise
TURN_GATE = 0.35  # rad
DRIFT = 0.3  # dead reckoning's worst error, as a share of the distance flown
DRIFT_SPEED, BLIND_SPEED = 0.03, 1.0  # m/s, with and without an altitude
MEMORY = 2.0  # s over which the two motions are compared
SLACK = 0.15  # m by which they may differ, besides the drift and the noise
LONGEST_STEP = 0.5  # s; poses that are farther apart are not compared
FROZEN = 0.03  # m that the drone may move while the pose repeats itself
SIGMAS = 4.0  # of noise that every limit allows for


class Agreement:
    """Each `own` is the drone's own motion since the last pose that was fused."""

    def __init__(self) -> None:
        self.noise = Noise()
        # Differences between the two motions, which fade over MEMORY. `pull` also has the blind stretches.
        self.pull, self._mismatch, self.turn_mismatch = ZERO, ZERO, 0.0
        self._mistimed = self._turn_mistimed = 0.0  # m and rad that a wrong lag could explain
        self._path = 0.0
        self._mark: tuple[Vec3, float] | None = None  # the last pose that was fused
        self._slip: Vec3 | None = None  # its step, less the drone's own

    def allow(self, elapsed: float, distance: float, turn: float) -> None:
        """Makes room for what a wrong lag would do, for as long as its effect is remembered."""
        keep = decay(elapsed / MEMORY)
        self._mistimed = max(self._mistimed * keep, distance)
        self._turn_mistimed = max(self._turn_mistimed * keep, turn)

    def may_repeat(self, own: Reckoned) -> bool:
        return norm(own.step) < FROZEN + self._mistimed

    def jump(self, elapsed: float, own: Reckoned, error: Vec3, turn: float, noise: float) -> str | None:
        """Judges a pose by its difference from the prediction."""
        doubt = DRIFT * abs(own.path) + DRIFT_SPEED * abs(elapsed) + BLIND_SPEED * abs(own.blind)
        unseen = UNSEEN_SPEED * abs(own.unseen)
        gate = min(GATE + doubt + self._mistimed, WIDEST_GATE) + SIGMAS * noise + unseen
        if norm(error) < gate and abs(turn) < TURN_GATE + self._turn_mistimed + unseen:
            return None
        return f"has jumped: it is {norm(error):.2f} m and {math.degrees(abs(turn)):.0f}° from the estimate"

    def moves_alike(self, elapsed: float, own: Reckoned, position: Vec3, yaw: float, noise: float) -> bool:
        """The filter follows a wrong scale or axis without complaint; the drone's own motion does not."""
        if elapsed <= 0.0:
            return True
        mark, self._mark = self._mark, (position, yaw)
        if mark is None:
            return True
        keep = decay(elapsed / MEMORY)
        self._mismatch, self.turn_mismatch = scale(self._mismatch, keep), self.turn_mismatch * keep
        self._path = self._path * keep + own.path
        before, self._slip = self._slip, sub(sub(position, mark[0]), own.step)
        followed = not own.unseen and elapsed < LONGEST_STEP
        self.pull = add(scale(self.pull, keep), self._slip if followed else ZERO)
        if before:  # a second difference, which drift does not reach
            self.noise.add(math.dist(self._slip, before) / math.sqrt(6.0))
        if followed and not own.blind:
            self._mismatch = add(self._mismatch, self._slip)
            self.turn_mismatch += wrap(yaw - mark[1] - own.turn)
        return (
            norm(self._mismatch) < SLACK + DRIFT * self._path + SIGMAS * noise + self._mistimed
            and abs(self.turn_mismatch) < 2.0 * TURN_GATE
        )


class ClimbCheck:
    """In the take-off, before the lag is known: has the drone lately been at the pose's height?"""

    LENGTH = 1.5  # s, from when the sonar finds the floor
    LAGS = (0.55, -0.15)  # s, the range that is allowed for
    DEAFEST = 0.6  # s above the dead zone without an altitude, after which the drone's height is no witness
    PATIENCE = 0.1  # s for which the heights may disagree, since one pose may merely have been held up

    def __init__(self, history: History, start: float) -> None:
        self._history, self._start = history, history.at(start)
        self._seen = self._deaf = 0.0  # s with and without an altitude
        self._agreed_at = start

    def agrees(self, time: float, elapsed: float, height: float, noise: float, deaf: bool) -> bool:
        blind = self._history.rates.blind
        self._seen += 0.0 if blind else max(elapsed, 0.0)
        self._deaf += max(elapsed, 0.0) if deaf else 0.0
        if self._seen > self.LENGTH or self._deaf > self.DEAFEST:
            return True
        earlier, later = (self._history.at(time - lag) for lag in self.LAGS)
        lowest, highest = sorted((earlier.height, later.height))
        slack = SLACK + SIGMAS * noise
        if blind or later.unseen > self._start.unseen or lowest - slack < height < highest + slack:
            self._agreed_at = max(self._agreed_at, time)
        return time - self._agreed_at <= self.PATIENCE
