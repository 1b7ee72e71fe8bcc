"""What a flight's page holds, and a comparison's."""

from collections.abc import Sequence

from quad_control.report import plots
from quad_control.report.figures import Section
from quad_control.report.flight import Flight


def title_of(flights: Sequence[Flight]) -> str:
    return "Flight"


def sections_of(flights: Sequence[Flight]) -> list[Section]:
    return plots.of_flight(flights[0])
