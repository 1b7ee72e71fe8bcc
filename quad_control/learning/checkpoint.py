"""What a search needs to go on: its problem, and every candidate so far with its reward."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.files import FORMAT_VERSION, check_version

CHECKPOINT = "checkpoint.npz"


class Checkpoint(NamedTuple):
    algorithm: str
    policy: str
    episodes: int  # to reach
    seed: int
    in_loop: bool
    learned_for: str
    start: dict[str, Any]  # the gains that the search starts from
    model: dict[str, Any] | None = None  # what was identified
    log: str = ""  # where from, if not from a live flight
    vehicle: str = ""  # with a log: the vehicle's name or file
    controller: str = ""  # FILE.py:CLASS, if it is the user's own
    candidates: np.ndarray = np.empty((0, 0))
    rewards: np.ndarray = np.empty(0)


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    facts = checkpoint._asdict() | {"format_version": FORMAT_VERSION}
    del facts["candidates"], facts["rewards"]
    partial = folder / f".{CHECKPOINT}"
    np.savez(partial, facts=json.dumps(facts), candidates=checkpoint.candidates, rewards=checkpoint.rewards)
    partial.replace(folder / CHECKPOINT)


def read_checkpoint(place: Path) -> Checkpoint:
    """`place` is a run's folder, or the file in it."""
    place = place.expanduser()
    path = place if place.is_file() else place / CHECKPOINT
    try:
        with np.load(io.BytesIO(path.read_bytes())) as file:
            facts = json.loads(str(file["facts"]))
            check_version(facts.pop("format_version"))
            return Checkpoint(**facts, candidates=file["candidates"], rewards=file["rewards"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(
            f"--resume needs the folder of a `quad learn` whose search had begun: {path}: {error.strerror}"
        ) from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path}: not a checkpoint of `quad learn`") from None
