"""Gives each pose its moment in the history of the drone's own motion."""

from quad_control.ardrone.clocks import DroneClock, SenderClock
from quad_control.ardrone.history import History
from quad_control.ardrone.lag import LagEstimator
from quad_control.ardrone.preflight import Pose

LONGEST_WAIT = 0.3  # s that a pose waits for the navdata of its moment
EARLY = 0.02  # s by which a pose may be ahead of the navdata without waiting


class PoseTiming:
    def __init__(self, history: History) -> None:
        self.drone_clock, self.matching = DroneClock(), LagEstimator(history)
        self._history, self._sender = history, SenderClock()
        self._waiting: list[Pose] = []
        self._started = False

    def add(self, pose: Pose, airborne: bool) -> None:
        sender, steps, added_delay = self._sender, self._sender.steps, self._sender.added_delay
        self._waiting += sender.place(pose, airborne)
        if not (airborne and self._started):
            self.matching.expect(sender.shift)
            self._started = True
        elif sender.steps != steps or sender.added_delay != added_delay:
            self.matching.loosen()

    def forget(self) -> None:
        """Drops what was learned from poses that have proved wrong."""
        self.matching, self._started = LagEstimator(self._history), False

    def due(self, now: float) -> list[Pose]:
        """The poses for which the navdata has come, oldest first."""
        if not self._waiting:
            return []
        newest = self.drone_clock.time + self._lead + EARLY + self.matching.lag
        poses, self._waiting = sorted(self._waiting, key=lambda pose: pose.time), []
        ready: list[Pose] = []
        for pose in poses:
            (ready if pose.time <= newest or now - pose.arrival > LONGEST_WAIT else self._waiting).append(
                pose
            )
        return ready

    def moment(self, time: float) -> float:
        """Where a pose's `time` lies in the history."""
        return time - self.matching.lag

    @property
    def present(self) -> float:
        """The newest packet's arrival in the history: past its end, if the navdata is known to be late."""
        return self.drone_clock.time + self._lead

    @property
    def doubt(self) -> float:
        """Seconds by which a pose's moment may be wrong."""
        return self.matching.doubt + self.drone_clock.held_up

    @property
    def delay(self) -> float:
        """Seconds from measurement to arrival. A delay that the navdata shares cannot be seen."""
        return max(self.matching.lag + self._sender.added_delay, 0.0)

    @property
    def clock_offset(self) -> float:
        sender = self._sender
        return self.delay - sender.added_delay - sender.shift if sender.stamped else 0.0

    @property
    def _lead(self) -> float:
        """No pose arrives before it is measured, so one that seems to shows how late the navdata is."""
        return max(-self.matching.lag - self._sender.added_delay, 0.0)
