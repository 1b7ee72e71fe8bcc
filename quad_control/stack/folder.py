"""The folder that a flight leaves."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from quad_control.core.files import RESULT, new_folder, write_atomic

PARAMETERS = "params.yaml"


def flight_folder(out: str, marker: str = PARAMETERS) -> Path:
    """`out` if it holds no earlier run, else a new folder beside it."""
    wanted = Path(out).expanduser() if out else Path("flights", f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    return new_folder(wanted, marker)


def write_result(folder: Path, result: dict[str, Any]) -> None:
    write_atomic(folder / RESULT, json.dumps(result, indent=2) + "\n")
