"""The folder that a flight leaves."""

from datetime import datetime
from pathlib import Path

from quad_control.core.files import new_folder

PARAMETERS, LOG, REPORT, RESULT = "params.yaml", "flight.mcap", "report.html", "result.json"


def flight_folder(out: str) -> Path:
    """`out` if it holds no earlier run, else a new folder beside it."""
    wanted = Path(out).expanduser() if out else Path("flights", f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    return new_folder(wanted, PARAMETERS)
