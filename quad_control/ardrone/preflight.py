"""What can be told about an external pose while the drone stands still."""

import math
from typing import NamedTuple

from quad_control.core.scalar import blend, clip
from quad_control.core.vectors import Quaternion, Vec3, lerp, up_axis

FARTHEST, HIGHEST, LOWEST = 50.0, 5.0, -0.5  # m, for a drone on the ground
TILT_TOLERANCE = math.radians(15.0)
RESTLESS = 0.05  # m from the recent mean
SETTLE = 0.5  # s


class Pose(NamedTuple):
    position: Vec3
    orientation: Quaternion
    time: float  # s, on the clock of the navdata's arrival times


def malformed(pose: Pose) -> str | None:
    if not all(map(math.isfinite, (*pose.position, *pose.orientation, pose.time))):
        return "holds a value that is not finite"
    length = math.hypot(*pose.orientation)
    if abs(length - 1.0) > 0.02:
        return f"has a quaternion of length {length:.3g}, not 1"
    return None


def wrong_axes(pose: Pose, angles: Vec3, tolerance: float = TILT_TOLERANCE) -> str | None:
    """Compares the pose's tilt with the drone's own."""
    tilt = math.acos(clip(up_axis(pose.orientation)[2], -1.0, 1.0))
    own = math.acos(math.cos(angles[0]) * math.cos(angles[1]))
    if abs(tilt - own) < tolerance:
        return None
    hint = "z down, as in NED" if tilt > 2.4 else "y up" if tilt > 0.8 else "a tilted rigid body"
    return (
        f"is tilted by {math.degrees(tilt):.0f}° and the drone by {math.degrees(own):.0f}° ({hint}?): "
        "it needs x forward, y left, z up, and the quaternion as x, y, z, w"
    )


class RestCheck:
    def __init__(self) -> None:
        self._mean: Vec3 | None = None
        self._time = self._started = self._moved = -math.inf

    def objection(self, pose: Pose, angles: Vec3) -> str | None:
        x, y, z = pose.position
        if math.hypot(x, y) > FARTHEST or abs(z) > HIGHEST:
            return f"puts the landed drone at ({x:.4g}, {y:.4g}, {z:.4g}): it needs metres, not millimetres"
        if axes := wrong_axes(pose, angles):
            return axes
        if z < LOWEST:
            return f"puts the landed drone {-z:.2f} m under the floor: it needs z up, not NED or y up"
        if self._mean is None or not 0.0 <= pose.time - self._time < SETTLE:
            self._mean, self._started = pose.position, pose.time
        else:
            self._mean = lerp(self._mean, pose.position, blend(5.0, pose.time - self._time))
        self._time = pose.time
        if math.dist(self._mean, pose.position) > RESTLESS:
            self._moved = pose.time
        if pose.time - self._moved < SETTLE:
            return "moves while the drone is landed: is it noisy, or in millimetres?"
        return "has only just begun to arrive" if pose.time - self._started < SETTLE else None
