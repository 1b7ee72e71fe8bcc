"""What can be told about an external pose while the drone stands still."""

import math
import statistics
from collections import deque
from typing import NamedTuple

from quad_control.core.scalar import blend, clip, wrap
from quad_control.core.vectors import LEVEL, ZERO, Quaternion, Vec3, heading, lerp, up_axis

FARTHEST, HIGHEST, LOWEST = 50.0, 5.0, -0.5  # m, for a drone on the ground
TILT_TOLERANCE = math.radians(15.0)
RESTLESS = 0.05  # m from the recent mean, besides the noise
NOISIEST = 0.06  # m along each axis
SETTLE, LONGEST_SETTLE = 0.5, 4.0  # s
ALIGNED, WELL_ALIGNED = 0.005, 0.002  # m of noise left in the mean: enough to fly, and enough for good
TURNED = 0.1  # rad
HELD = 0.25  # s for which a sender may repeat a pose while it waits for the next


class Pose(NamedTuple):
    position: Vec3
    orientation: Quaternion
    time: float  # s; the sender's stamp, until `SenderClock` has put it on our clock
    arrival: float  # s, on our clock
    stamped: bool  # if not, `time` is the arrival


def malformed(pose: Pose) -> str | None:
    if not all(map(math.isfinite, (*pose.position, *pose.orientation, pose.time, pose.arrival))):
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


def angle_between(a: Quaternion, b: Quaternion) -> float:
    alike = sum(p * q for p, q in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b))
    return 2.0 * math.acos(min(abs(alike), 1.0))


class Noise:
    """The poses' noise on each axis. It is from the median of their recent scatter, which ignores a jump."""

    MEDIAN_LENGTH = 1.538  # of a vector of three standard normal numbers

    def __init__(self) -> None:
        self.size = 0.0
        self._lengths: deque[float] = deque(maxlen=40)

    def add(self, length: float) -> None:
        """`length` is that of a vector which has only one pose's noise in it."""
        self._lengths.append(length)
        self.size = statistics.median(self._lengths) / self.MEDIAN_LENGTH


class RestCheck:
    """Also averages the poses, because the noise of the one that aligns the frame would stay for good."""

    def __init__(self) -> None:
        self.position, self.heading = ZERO, 0.0
        self.noise, self.angle_noise = Noise(), Noise()
        self._count = self._heading_count = 0
        self._averaged = False
        self._recent, self._recent_heading = ZERO, 0.0
        self._previous = Pose(ZERO, LEVEL, 0.0, 0.0, False)
        self._time = self._started = self._moved = self._changed = -math.inf

    def objection(self, pose: Pose, angles: Vec3) -> str | None:
        x, y, z = pose.position
        if math.hypot(x, y) > FARTHEST or abs(z) > HIGHEST:
            return f"puts the landed drone at ({x:.4g}, {y:.4g}, {z:.4g}): it needs metres, not millimetres"
        if axes := wrong_axes(pose, angles):
            return axes
        if z < LOWEST:
            return f"puts the landed drone {-z:.2f} m under the floor: it needs z up, not NED or y up"
        self._add(pose)
        noise, waited = self.noise.size, pose.arrival - max(self._started, self._moved)
        if pose.arrival - self._moved < SETTLE or noise > NOISIEST:
            return "moves while the drone is landed: is it noisy, or in millimetres?"
        # Once enough poses are in the mean, a new guess at their noise must not stop a take-off under way.
        averaged = self._averaged or waited > LONGEST_SETTLE or noise <= ALIGNED * math.sqrt(self._count)
        self._averaged = averaged and waited >= SETTLE
        return None if self._averaged else "has only just begun to arrive"

    def _add(self, pose: Pose) -> None:
        now, position, yaw = pose.arrival, pose.position, heading(pose.orientation)
        interval, self._time = max(now - self._time, 0.0), now
        if interval >= SETTLE:
            self._recent, self._recent_heading, self._started = position, yaw, now
            self._count = self._heading_count = 0
            self.noise, self.angle_noise = Noise(), Noise()
        elif position != self._previous.position or now - self._changed > HELD:
            self.noise.add(math.dist(position, self._previous.position) / math.sqrt(2.0))
            self.angle_noise.add(angle_between(pose.orientation, self._previous.orientation) / math.sqrt(2.0))
        if position != self._previous.position:
            self._previous, self._changed = pose, now
        share = blend(5.0, interval)
        self._recent = lerp(self._recent, position, share)
        self._recent_heading += share * wrap(yaw - self._recent_heading)
        noise = self.noise.size
        if math.dist(self._recent, position) > RESTLESS + 5.0 * noise:
            self._moved, self._count, self._averaged = now, 0, False
        if abs(wrap(self._recent_heading - self.heading)) > TURNED:
            self._heading_count = 0
        self._count, self._heading_count = self._count + 1, self._heading_count + 1
        # A plain mean at first. Later, old poses fade as fast as the noise allows.
        fading = max((WELL_ALIGNED / max(noise, WELL_ALIGNED)) ** 2, interval / LONGEST_SETTLE)
        self.position = lerp(self.position, position, min(max(1.0 / self._count, fading), 1.0))
        self.heading += max(1.0 / self._heading_count, min(fading, share)) * wrap(yaw - self.heading)
