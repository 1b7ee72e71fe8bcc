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
        return Estimate(position, track.velocity, orientation, rates, imu.acceleration if imu else None)

    def external_pose(self, position: Vec3, orientation: Quaternion, time: float) -> None:
        """A pose in any fixed frame with z up. `time` is when it was measured, or else when it arrived."""
        self._pose = Pose(position, orientation, time)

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
