"""The report of a flight, as one page."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from quad_control.core.files import write_atomic
from quad_control.report.flight import Flight
from quad_control.report.summary import summary_text


def write_report(flights: Sequence[Flight], path: Path) -> None:
    write_atomic(path, "".join(f"<pre>{escape(summary_text(flight.summary()))}</pre>" for flight in flights))
