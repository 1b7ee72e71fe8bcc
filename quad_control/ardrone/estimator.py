"""The drone's state in `odom`, whose origin and zero heading are those of the first take-off."""

import math
from typing import Annotated, NamedTuple

from quad_control.ardrone.fusion import LIVE, Fusion
from quad_control.ardrone.navdata import Navdata
from quad_control.ardrone.preflight import Pose
from quad_control.ardrone.reckoning import Reckoning
from quad_control.ardrone.track import Track
from quad_control.core.parameters import Spec
from quad_control.core.vectors import Quaternion, Vec3


class EstimatorSettings(NamedTuple):
    speed_scale: Annotated[
        float, Spec("Factor on the drone's horizontal speed, which reads low", "", 0.5, 2.0, fixed=True)
    ] = 1.15


class Estimate(NamedTuple):
    position: Vec3  # m, in odom
    velocity: Vec3  # m/s, in odom
    orientation: Quaternion
    rates: Vec3  # rad/s, body frame
    acceleration: Vec3 | None  # specific force as measured, m/s², body frame; None without the IMU option
    sees_floor: bool = False  # the sonar's altitude is valid now
    pose_in_use: bool = False  # an external pose corrects this estimate


def from_angles(roll: float, pitch: float, yaw: float) -> Quaternion:
    sr, sp, sy = math.sin(0.5 * roll), math.sin(0.5 * pitch), math.sin(0.5 * yaw)
    cr, cp, cy = math.cos(0.5 * roll), math.cos(0.5 * pitch), math.cos(0.5 * yaw)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


class Estimator:
    """One thread calls `update`; any thread may call the rest. All times are on one steady clock."""

    def __init__(self, settings: EstimatorSettings | None = None) -> None:
        self._reckoning = Reckoning((settings or EstimatorSettings()).speed_scale)
        self._track = Track()
        self._fusion = Fusion(self._track)
        self._has_flown = False
        self._floor = 0.0  # z of the ground; only an external pose can tell that it has changed
        self._pose: Pose | None = None
        self._used: Pose | None = None
        self._lag = self._offset = 0.0

    def update(self, navdata: Navdata, arrival: float) -> Estimate | None:
        """None for a packet without flight data."""
        demo, imu, track, fusion = navdata.demo, navdata.imu, self._track, self._fusion
        if demo is None:
            return None
        motion = self._reckoning.update(navdata, demo, arrival)
        self._has_flown |= motion.airborne
        if self._has_flown:
            fusion.advance(arrival, motion, track.advance(motion))
            if not fusion.live(arrival):
                track.correct((0.0, 0.0, self._floor + motion.height - track.position[2]))
        pose = self._pose
        if pose and pose is not self._used and not abs(arrival - pose.time) > LIVE:  # NaN is refused there
            fusion.observe(arrival, pose, demo.angles, motion.airborne, self._has_flown)
            self._used = pose
            if not (motion.airborne or fusion.objection):
                self._floor = track.position[2]
        position, yaw = track.shown(motion.dt + motion.gap)
        orientation = from_angles(demo.angles[0], demo.angles[1], yaw)
        rates = imu.rates if imu else (0.0, 0.0, motion.turn / motion.dt if motion.dt else 0.0)
        acceleration = imu.acceleration if imu else None
        in_use = fusion.live(arrival) and not fusion.objection
        return Estimate(position, track.velocity, orientation, rates, acceleration, motion.sees_floor, in_use)

    def external_pose(
        self, position: Vec3, orientation: Quaternion, stamp: float | None, arrival: float | None = None
    ) -> None:
        """A pose in any fixed frame with z up.

        `stamp` is when it was measured, by the sender's clock, or None if the sender does not say.
        `arrival` is by our clock, and defaults to the stamp.
        """
        if arrival is None:
            if stamp is None:
                raise ValueError("a pose needs a stamp or an arrival time")
            arrival = stamp
        trusted = stamp is not None and abs(arrival - stamp) < 0.5
        time = min(stamp, arrival) if stamp is not None and trusted else arrival
        self._lag, self._offset = arrival - time, 0.0 if stamp is None else stamp - time
        self._pose = Pose(position, orientation, time)

    @property
    def pose_lag(self) -> float:
        """Seconds from a pose's measurement to its arrival, as estimated."""
        return self._lag

    @property
    def clock_offset(self) -> float:
        """Seconds by which the sender's clock is ahead of ours, as estimated."""
        return self._offset

    @property
    def has_pose(self) -> bool:
        """Whether any external pose has ever arrived, good or bad."""
        return self._pose is not None

    def pose_missing(self, now: float) -> float:
        """Seconds since a pose was last accepted; infinite if none ever was."""
        return now - self._fusion.accepted_at

    def pose_problem(self, now: float) -> str | None:
        """None while the pose is in use, else why not. On the ground this is the pre-flight verdict."""
        if self._pose is None:
            return "no external pose has arrived"
        if abs(now - self._pose.time) > LIVE:
            return f"the latest external pose is {now - self._pose.time:.1f} s old"
        if objection := self._fusion.objection:
            return f"the external pose {objection}"
        return None if self._fusion.live(now) else "the external pose cannot be checked without navdata"
