"""What both back ends decide alike: which samples to draw, where labels go, and how large a scene is."""

from collections.abc import Sequence

import numpy as np

from quad_control.report.figures import Event, Line

MAX_EVENTS = 200  # marks on one plot
LABEL_ROWS, LABEL_LENGTH = 3, 32
NUMBERED_CELLS = 150  # a heat map with more has no numbers in them
BOLD_MARKERS = 50  # a line with more has small ones
TICKS = 25
RANK = {"alarm": 0, "change": 1, "task": 2, "phase": 3}


def peaks(columns: Sequence[np.ndarray], limit: int) -> np.ndarray:
    """About `limit` indices at most: both ends, and in each stretch every column's extremes and first gap."""
    count = len(columns[0])
    if count <= limit:
        return np.arange(count)
    width = -(-count * 2 * len(columns) // limit)
    starts = np.arange(0, count, width)
    kept = [np.array([0, count - 1])]
    for column in columns:
        stretches = np.pad(column, (0, -count % width), mode="edge").reshape(-1, width)
        gaps = ~np.isfinite(stretches)
        kept.append(starts + np.where(gaps, np.inf, stretches).argmin(axis=1))
        kept.append(starts + np.where(gaps, -np.inf, stretches).argmax(axis=1))
        kept.append((starts + gaps.argmax(axis=1))[gaps.any(axis=1)])
    return np.unique(np.minimum(np.concatenate(kept), count - 1))


def thinned(line: Line, limit: int, is_path: bool = False) -> Line:
    """With arrays of floats. A path keeps the extremes of x too."""
    x, y, *rest = (
        np.asarray(values, dtype=float)
        for values in (line.x, line.y, *(line.band or ()), *([] if line.z is None else [line.z]))
    )
    kept = peaks([x] * is_path + [y, *rest], limit)
    return line._replace(
        x=x[kept],
        y=y[kept],
        band=(rest[0][kept], rest[1][kept]) if line.band else None,
        z=None if line.z is None else rest[-1][kept],
    )


def span_of(lines: Sequence[Line], events: Sequence[Event] = ()) -> tuple[float, float]:
    """The first and the last x, of lines along which it rises."""
    ends = [x for line in lines if len(line.x) for x in (line.x[0], line.x[-1])]
    ends = [float(x) for x in (*ends, *(event.x for event in events)) if np.isfinite(x)]
    return min(ends, default=0.0), max(ends, default=0.0)


def placed(
    events: Sequence[Event], lines: Sequence[Line], characters: int
) -> list[tuple[Event, str, int, bool]]:
    """Each event, its short label, the label's row, and whether it runs to the left of the mark.

    `characters` fit across the plot. Alarms get room first. A label that finds none is empty.
    """
    start, end = span_of(lines, events)
    per_character = (end - start) / characters or 1.0
    taken: list[list[tuple[float, float]]] = [[] for _ in range(LABEL_ROWS)]
    result = []
    for event in sorted(events, key=lambda event: (RANK[event.kind], event.x))[:MAX_EVENTS]:
        text = event.label if len(event.label) <= LABEL_LENGTH else event.label[: LABEL_LENGTH - 1] + "…"
        width = (len(text) + 2) * per_character
        leftward = event.x + width > end
        low, high = (event.x - width, event.x) if leftward else (event.x, event.x + width)
        free = [row for row, spans in enumerate(taken) if all(b <= low or a >= high for a, b in spans)]
        if free:
            taken[free[0]].append((low, high))
        result.append((event, text if free else "", free[0] if free else 0, bool(leftward)))
    return result


def ticks_for(names: Sequence[str]) -> tuple[list[int], Sequence[str]]:
    """The places on an axis of names that get a label, and those labels."""
    every = max(-(-len(names) // TICKS), 1)
    return list(range(0, len(names), every)), names[::every]


def box_around(lines: Sequence[Line]) -> tuple[np.ndarray, np.ndarray]:
    """A scene's two corners. No side is so short that a level path would collapse it."""
    points = np.hstack([np.zeros((3, 0)), *(np.array([line.x, line.y, line.z]) for line in lines)])
    points = points[:, np.isfinite(points).all(axis=0)]
    low, high = (points.min(axis=1), points.max(axis=1)) if points.size else (np.zeros(3), np.ones(3))
    half = 0.55 * np.maximum(high - low, max(0.3 * (high - low).max(), 0.1))
    return (low + high) / 2 - half, (low + high) / 2 + half
