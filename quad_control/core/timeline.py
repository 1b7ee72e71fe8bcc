"""Samples that arrive in blocks, ahead of the time that they are for."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Generic, TypeVar

Sample = TypeVar("Sample")


class Timeline(Generic[Sample]):
    def __init__(self) -> None:
        self.stamps: list[int] = []
        self.samples: list[Sample] = []

    def extend(self, stamps: Sequence[int], samples: Sequence[Sample]) -> None:
        """A block replaces everything from its first stamp on."""
        cut = bisect_left(self.stamps, stamps[0])
        self.stamps[cut:], self.samples[cut:] = stamps, samples

    def covers(self, stamp: int) -> bool:
        return bool(self.stamps) and self.stamps[-1] > stamp

    def around(self, stamp: int) -> tuple[Sample, Sample, int, int]:
        """The samples on both sides, the span between them and how far into it `stamp` is.

        Beyond either end, both are the nearest sample and the span is zero.
        """
        index = bisect_right(self.stamps, stamp)
        if index in (0, len(self.stamps)):
            nearest = self.samples[max(index - 1, 0)]
            return nearest, nearest, 0, 0
        start = self.stamps[index - 1]
        return self.samples[index - 1], self.samples[index], self.stamps[index] - start, stamp - start

    def forget_before(self, stamp: int) -> None:
        cut = max(bisect_right(self.stamps, stamp) - 1, 0)
        del self.stamps[:cut], self.samples[:cut]
