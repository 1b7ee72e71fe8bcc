"""The time at which each message is logged: always the plant's, and always within the flight.

A player waits from one log time to the next. A drone's clock is Unix time, and a node stamps its
messages with zero until it has heard the plant, so a header's stamp will not always do.
"""

import struct
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from quad_control.core.timing import SECOND, STATUS_NS

SAME_CLOCK = 60 * SECOND  # a stamp that is farther than this from the last status is from another clock
# A topic without a header, and the stamped one that its node sends with it, message for message.
COMPANIONS = {"mass_estimate": "wind_estimate"}


class Entry(NamedTuple):
    topic: str
    kind: str
    data: bytes  # CDR
    stamp: int | None  # None to log it at the time when it arrived


def header_stamp(data: bytes) -> int:
    """Of a message in little-endian CDR that begins with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
    return int(seconds * SECOND + nanoseconds)


class LogClock:
    """It passes each entry on to `write` with its log time. Entries wait until the plant's clock runs."""

    def __init__(self, write: Callable[[Entry, int], object], start: int | None = None) -> None:
        self._write = write
        self.start = start  # of the first odom or status; a simulator's is known to be zero
        self._status = self._now = 0
        self._early: list[Entry] = []
        self._stamps = {companion: deque[int](maxlen=1000) for companion in COMPANIONS.values()}
        self._unpaired = {companion: deque[Entry]() for companion in COMPANIONS.values()}

    def on_status(self, stamp: int) -> None:
        """An external plant's statuses have the stamp zero until its first odom."""
        if stamp > 0:
            self._status, self._now = stamp, max(self._now, stamp)
            if self.start is None:
                self._begin()

    def add(self, entry: Entry, *, paired: bool = False) -> None:
        """`paired`: a node of ours sends it, so a topic of COMPANIONS takes its companion's stamps."""
        if paired and (companion := COMPANIONS.get(entry.topic)):
            self._unpaired[companion].append(entry)
        else:
            self._log(entry)
            if entry.topic not in self._stamps or entry.stamp is None:
                return
            self._stamps[companion := entry.topic].append(entry.stamp)
        while self._stamps[companion] and self._unpaired[companion]:
            self._log(self._unpaired[companion].popleft()._replace(stamp=self._stamps[companion].popleft()))

    def close(self) -> None:
        """Write what still waits."""
        if self.start is None:
            self._begin()
        for entries in self._unpaired.values():
            while entries:
                self._log(entries.popleft())

    def _begin(self) -> None:
        odoms = [entry.stamp for entry in self._early if entry.topic == "odom" and entry.stamp is not None]
        self.start = self._now = min(
            [self._status, *(stamp for stamp in odoms if max(self._status - SAME_CLOCK, 0) <= stamp)]
        )
        for entry in self._early:
            self._log(entry)
        self._early.clear()
        self._now = max(self._now, self._status)

    def _log(self, entry: Entry) -> None:
        if self.start is None:
            self._early.append(entry)
        elif entry.stamp is None or not self.start <= entry.stamp <= self._status + SAME_CLOCK:
            self._write(entry, self._now)
        else:
            if entry.topic == "odom":
                self._now = max(self._now, min(entry.stamp, self._status + STATUS_NS))
            self._write(entry, entry.stamp)
