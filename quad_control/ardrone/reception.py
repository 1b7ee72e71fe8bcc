"""The order and the quality of the navdata stream."""

import math
from collections import deque

from quad_control.ardrone.navdata import BOOTSTRAP, WATCHDOG, Navdata

STALE = 0.3  # s without navdata, after which the drone's state is unknown
WINDOW = 2.0  # s over which rate and loss are measured
LONG_GAP = 1.5  # s
WARN_FOR = 60.0  # s
FAR_BEHIND = 200  # packets; no reordering is this deep


class Reception:
    def __init__(self) -> None:
        self.last_at = -math.inf
        self._sequence = 0
        self._recent: deque[tuple[float, int]] = deque()  # arrival, and packets missed just before it
        self._missed = 0  # in all of `_recent`
        self._gap = (-math.inf, 0.0)  # when the last long gap ended, and its length

    def accept(self, now: float, navdata: Navdata) -> bool:
        """False for a packet that was overtaken or repeated."""
        silence, ahead = now - self.last_at, navdata.sequence - self._sequence
        restarted = navdata.state & (WATCHDOG | BOOTSTRAP) and ahead < -FAR_BEHIND
        if ahead <= 0 and silence <= STALE and not restarted:
            return False
        if LONG_GAP < silence < math.inf and not navdata.state & BOOTSTRAP:
            self._gap = (now, silence)
        missed = max(ahead - 1, 0) if silence < WINDOW else 0
        self._recent.append((now, missed))
        self._missed += missed
        self._forget(now)
        self.last_at, self._sequence = now, navdata.sequence
        return True

    def rate_and_loss(self, now: float) -> tuple[float, float]:
        self._forget(now)
        arrived = len(self._recent)
        return arrived / WINDOW, self._missed / (self._missed + arrived) if arrived else 1.0

    def _forget(self, now: float) -> None:
        while self._recent and self._recent[0][0] < now - WINDOW:
            self._missed -= self._recent.popleft()[1]

    def warning(self, now: float) -> str | None:
        ended, length = self._gap
        if LONG_GAP < now - self.last_at < math.inf:
            ended, length = now, now - self.last_at
        if now - ended > WARN_FOR:
            return None
        return (
            f"navdata stopped for {length:.1f} s. If the drone is on and in range, the usual cause is the "
            "network manager's scans for access points: lock the connection to the drone's BSSID"
        )
