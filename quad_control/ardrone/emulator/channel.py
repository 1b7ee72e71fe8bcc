"""One direction of a bad Wi-Fi link."""

import heapq
import itertools
import random
from typing import Generic, TypeVar

from quad_control.ardrone.emulator.settings import EmulatorSettings

Datagram = TypeVar("Datagram")
HELD_BACK = 0.06  # s, at most


class Channel(Generic[Datagram]):
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._order = itertools.count()
        self._under_way: list[tuple[float, int, Datagram]] = []

    def send(self, now: float, datagram: Datagram, settings: EmulatorSettings) -> None:
        chance = self._random.random
        if chance() >= settings.loss:
            due = now + settings.delay + (HELD_BACK * chance() if chance() < settings.reorder else 0.0)
            heapq.heappush(self._under_way, (due, next(self._order), datagram))

    def arrivals(self, now: float) -> list[Datagram]:
        arrived = []
        while self._under_way and self._under_way[0][0] <= now + 1e-9:
            arrived.append(heapq.heappop(self._under_way)[2])
        return arrived
