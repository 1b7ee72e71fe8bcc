"""Scenario events: parameter changes at set times, written as `10 mass=0.6; 15 mass=0.48`."""

import math
from typing import NamedTuple

from quad_control.core.errors import InputError


class Event(NamedTuple):
    time: float  # s since the simulation began
    changes: dict[str, str]


def parse_events(text: str) -> list[Event]:
    events = []
    for part in filter(str.strip, text.split(";")):
        when, *assignments = part.split()
        try:
            event = Event(float(when), dict(assignment.split("=", 1) for assignment in assignments))
        except ValueError:
            event = Event(math.nan, {})
        if not (event.changes and 0 <= event.time < math.inf):
            raise InputError(f"an event is 'SECONDS NAME=VALUE ...', not '{part.strip()}'")
        events.append(event)
    return sorted(events, key=lambda event: event.time)
