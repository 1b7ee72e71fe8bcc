"""Whether a log is complete: what each node says it sent, against what arrived.

DDS resends a dropped message only at its writer's next heartbeat, and holds the topic's later ones back
until then. Without a count, a topic that is stuck looks like one that has ended.
"""

from collections import Counter


class Tally:
    def __init__(self) -> None:
        self.arrived: Counter[str] = Counter()
        self.sent: dict[str, dict[str, int]] = {}  # by node, once it has signed off

    def missing(self) -> dict[str, int]:
        """By topic. Other people's messages may add to what arrived, so only a shortfall counts."""
        return dict(sum(map(Counter, self.sent.values()), Counter[str]()) - self.arrived)
