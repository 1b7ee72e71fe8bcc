"""A flight's figures."""

from quad_control.report.figures import NEUTRAL, Line, Panel, Plot, Section
from quad_control.report.flight import Flight


def of_flight(flight: Flight) -> list[Section]:
    stamps, values = flight.flown
    times, reference = flight.seconds(stamps), flight.reference(stamps)
    panels = [
        Panel(
            f"{name} (m)",
            [
                Line("flown", times, values[:, axis]),
                Line("reference", times, reference[:, axis], "dashed", NEUTRAL),
            ],
        )
        for axis, name in enumerate("xyz")
    ]
    return [Plot("Position", panels)]
