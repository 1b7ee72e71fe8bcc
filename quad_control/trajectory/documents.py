"""Points in YAML or JSON, as the table that they amount to."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from quad_control.core.errors import InputError, unknown
from quad_control.core.files import read_yaml
from quad_control.core.parameters import updated
from quad_control.core.table import Table, column
from quad_control.trajectory.columns import ROLES
from quad_control.trajectory.source import RouteOptions

LISTS = ("waypoints", "points", "poses", "trajectory", "path")
SETTINGS = ("columns", "angles", "frame")
REMARKS = ("name", "description", "frame_id", "header", "format_version")
_PARTS = {"position": "xyz", "pos": "xyz", "orientation": "xyzw"}  # of a list under such a key
MAX_DEPTH = 3
MAX_CELLS = 64  # of a point


def read_document(path: Path, options: RouteOptions) -> tuple[Table, RouteOptions]:
    """The points, and `options` with the file's own settings where no flag overrides them."""
    document = read_yaml(path)
    try:
        points, settings = _contents(document)
        options = updated(
            options, {key: value for key, value in settings.items() if not getattr(options, key)}
        )
        records = [dict(islice(_cells(point), MAX_CELLS)) for point in points]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    labels = list(dict.fromkeys(label for record in records for label in record))
    if len(labels) >= MAX_CELLS:
        raise InputError(f"{path}: its points have too many different keys")
    columns = tuple(column("" if isinstance(label, int) else label, ROLES) for label in labels)
    rows = [
        "\t".join(" ".join(record.get(label, "").split()) or " " for label in labels) for record in records
    ]
    return Table(path, columns, rows, range(1, len(rows) + 1), place_name="point"), options


def _contents(document: Any) -> tuple[list[Any], dict[str, Any]]:
    settings = {}
    if isinstance(document, dict):
        entries = {key.lower(): value for key, value in document.items()}
        for key in entries:
            if key not in LISTS + SETTINGS + REMARKS:
                raise unknown("key", key, LISTS + SETTINGS)
        settings = {key: entries[key] for key in SETTINGS if key in entries}
        if isinstance(settings.get("columns"), list):
            settings["columns"] = ",".join(map(str, settings["columns"]))
        lists = [entries[key] for key in LISTS if key in entries]
        document = lists[0] if len(lists) == 1 else None
    if not (
        isinstance(document, list) and document and all(p and isinstance(p, list | dict) for p in document)
    ):
        raise InputError("needs one list of points, such as 'waypoints: [[0, 0, 1], [1, 0, 1]]'")
    return document, settings


def _cells(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[Any, str]]:
    """Each number of a point, by its dotted key or by its place in a bare list."""
    if isinstance(value, str):
        yield (keys[0] if len(keys) == 1 else ".".join(map(str, keys))), value
    elif len(keys) >= MAX_DEPTH:
        raise InputError("a point is nested too deeply")
    else:
        parts = _PARTS.get(str(keys[-1]).lower(), "") if keys else ""
        names = value if isinstance(value, dict) else parts if len(parts) == len(value) else range(len(value))
        for name, inner in zip(names, value.values() if isinstance(value, dict) else value, strict=True):
            yield from _cells(inner, (*keys, name))
