"""Straight lines from point to point, measured by the distance along them."""

import numpy as np
from numpy.typing import ArrayLike


class Polyline:
    """`points` are (n, 4). Distances count x, y and z; yaw is only carried along."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.asarray(points, dtype=float)
        steps = np.linalg.norm(np.diff(self.points[:, :3], axis=0), axis=1)
        self.along = np.append(0.0, np.cumsum(steps))  # m from the first point to each

    @property
    def length(self) -> float:
        return float(self.along[-1])

    def at(self, along: ArrayLike) -> np.ndarray:
        """The points that far along, which is clamped to the ends."""
        return np.stack([np.interp(np.asarray(along), self.along, axis) for axis in self.points.T], axis=-1)

    def between(self, start: float, end: float = np.inf) -> "Polyline":
        inside = self.points[(self.along > start) & (self.along < end)]
        last = [self.at(end)] if end <= self.length or not len(inside) else []
        return Polyline(np.vstack([self.at(start), inside, *last]))

    def feet(self, places: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The point of each line nearest to each of `places`: how far along it is, and how far off."""
        corners = self.points[:, :3]
        lines = np.diff(corners, axis=0) if len(corners) > 1 else np.zeros((1, 3))
        offsets = np.asarray(places)[..., None, :3] - corners[: len(lines)]
        lengths = np.linalg.norm(lines, axis=1)
        shares = np.clip(np.sum(offsets * lines, axis=-1) / np.maximum(lengths**2, 1e-18), 0.0, 1.0)
        off = np.linalg.norm(offsets - shares[..., None] * lines, axis=-1)
        return self.along[: len(lines)] + shares * lengths, off

    def distance(self, places: ArrayLike) -> np.ndarray:
        return self.feet(places)[1].min(axis=-1)

    def nearest(self, place: ArrayLike, start: float, end: float) -> float:
        """How far along the point nearest to `place` is, among those from `start` to `end`."""
        along, off = self.between(start, end).feet(place)
        return start + float(along[np.argmin(off)])

    def passes(self, place: ArrayLike, within: float) -> list[tuple[float, float]]:
        """Each closest approach to `place`, in order: how far along it is, and how far off."""
        along, off = self.feet(place)
        around = np.pad(off, 1, constant_values=np.inf) + 1e-9
        closest = (off <= around[:-2]) & (off <= around[2:]) & (off < within)
        return list(zip(along[closest].tolist(), off[closest].tolist(), strict=True))


def gap(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The distance between places, or between two rows of them, whatever their yaw."""
    return np.linalg.norm(np.asarray(first)[..., :3] - np.asarray(second)[..., :3], axis=-1)
