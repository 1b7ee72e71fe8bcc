"""Corrects the track with an external pose, for as long as that agrees with the drone's own motion."""

import math

from quad_control.ardrone.preflight import Pose, RestCheck, malformed, wrong_axes
from quad_control.ardrone.reckoning import Motion
from quad_control.ardrone.track import Track
from quad_control.core.scalar import decay, wrap
from quad_control.core.vectors import ZERO, Vec3, add, add_scaled, heading, norm, scale, sub, turn_flat

BANDWIDTH, TURN_BANDWIDTH = 10.0, 3.0  # rad/s
LIVE = 0.3  # s; a pose is in use if one was accepted this recently
GATE, WIDEST_GATE = 0.1, 0.5  # m between a pose and the track
TURN_GATE = 0.35  # rad
DRIFT = 0.3  # dead reckoning's worst error, as a share of the distance flown
DRIFT_SPEED, UNSEEN_SPEED = 0.03, 2.0  # m/s, with and without navdata
MEMORY = 2.0  # s over which the two motions are compared
SLACK = 0.15  # m by which they may differ, besides the drift
FROZEN = 0.03  # m that the drone may move while the pose repeats itself


class Fusion:
    def __init__(self, track: Track) -> None:
        self.accepted_at = -math.inf
        self.objection: str | None = None  # to the latest pose
        self._track = track
        self._rest = RestCheck()
        self._frame: tuple[Vec3, float, Vec3] | None = None  # a point, the turn to `odom`, the point in it
        self._ban: str | None = None  # lasts until the drone is on the ground
        self._discredited = False  # the pose was last seen to be wrong, so the ground aligns it anew
        self._previous: Pose | None = None
        self._since_change = ZERO  # the drone's own motion since the pose last changed
        self._doubt = self._unseen = 0.0  # m that the track may have strayed, with and without navdata
        # Since the last accepted pose, which `_mark` holds in `odom`; None if there is nothing to compare.
        self._mark: tuple[Vec3, float] | None = None
        self._flown, self._turned = ZERO, 0.0
        self._mismatch, self._turn_mismatch, self._path = ZERO, 0.0, 0.0  # these fade over MEMORY

    def live(self, now: float) -> bool:
        return now - self.accepted_at < LIVE

    def advance(self, now: float, motion: Motion, step: Vec3) -> None:
        """Takes note of the drone's own motion."""
        if self._previous is None:
            return
        distance = norm(step)
        self._flown, self._turned = add(self._flown, step), self._turned + motion.turn
        self._since_change = add(self._since_change, step)
        self._doubt += DRIFT * distance + DRIFT_SPEED * motion.dt
        self._unseen += UNSEEN_SPEED * motion.gap
        self._path = self._path * decay(motion.dt / MEMORY) + distance
        if motion.gap or not motion.sees_floor or not self.live(now):
            self._mark = None
        if self.objection or not self.live(now):
            self._track.speed_error = scale(self._track.speed_error, decay(5.0 * (motion.dt + motion.gap)))

    def observe(self, now: float, pose: Pose, angles: Vec3, airborne: bool, has_flown: bool) -> None:
        if not (objection := malformed(pose)):
            if airborne:
                objection = self._ban or self._in_flight(now, pose, angles)
            else:
                objection = self._on_ground(pose, angles, has_flown)
                self._ban = objection and f"failed the pre-flight check: it {objection}"
            self._previous = pose
        self.objection = objection

    def _on_ground(self, pose: Pose, angles: Vec3, has_flown: bool) -> str | None:
        self._track.speed_error = ZERO
        if objection := self._rest.objection(pose, angles):
            return objection
        self._mismatch, self._turn_mismatch, self._since_change = ZERO, 0.0, ZERO
        if has_flown and self._frame and not self._discredited:
            # The drone may have been carried: the frame stays, and the track goes to the pose.
            position, yaw = self._in_odom(pose)
            self._track.correct(sub(position, self._track.position), wrap(yaw - self._track.heading))
        else:
            self._align(pose)
        self._accept(pose)
        return None if self._track.settled else "shows that the drone was moved: odom is catching up"

    def _in_flight(self, now: float, pose: Pose, angles: Vec3) -> str | None:
        track = self._track
        if self._frame is None:  # a flight that was adopted, or a pose that came late
            if objection := wrong_axes(pose, angles, tolerance=0.7):
                return objection
            self._align(pose)
        if self._previous and pose[:2] == self._previous[:2]:
            if norm(self._since_change) > FROZEN or self.objection:
                return self.objection or "is frozen"
            self.accepted_at = pose.time
            return None
        self._since_change = ZERO
        position, yaw = self._in_odom(pose)
        error = sub(add_scaled(position, track.velocity, now - pose.time), track.position)
        turn = wrap(yaw - track.heading)
        if norm(error) > min(GATE + self._doubt, WIDEST_GATE) + self._unseen or abs(turn) > TURN_GATE:
            self._discredited = True
            return (
                f"has jumped: it is {norm(error):.2f} m and {math.degrees(abs(turn)):.0f}° from the estimate"
            )
        interval = pose.time - self.accepted_at
        if not self._moves_alike(position, yaw, interval):
            track.correct(scale(self._mismatch, -1.0), -self._turn_mismatch)  # undo its pull
            self._discredited = True
            self._ban = "does not move as the drone does: check its units, its axes and the body's nose"
            return self._ban
        if not self.live(pose.time):
            track.correct(error, turn)
        elif interval > 0.0:
            keep = decay(BANDWIDTH * interval)
            track.correct(scale(error, 1.0 - keep * keep), turn * (1.0 - decay(TURN_BANDWIDTH * interval)))
            track.speed_error = add_scaled(track.speed_error, error, (1.0 - keep) ** 2 / interval)
        self._accept(pose)
        self._mark = (position, yaw)
        return None

    def _moves_alike(self, position: Vec3, yaw: float, interval: float) -> bool:
        """The track follows a wrong scale or axis without complaint; the drone's own motion does not."""
        keep = decay(max(interval, 0.0) / MEMORY)
        self._mismatch, self._turn_mismatch = scale(self._mismatch, keep), self._turn_mismatch * keep
        if self._mark:
            self._mismatch = add(self._mismatch, sub(sub(position, self._mark[0]), self._flown))
            self._turn_mismatch += wrap(yaw - self._mark[1] - self._turned)
        return norm(self._mismatch) < SLACK + DRIFT * self._path and abs(self._turn_mismatch) < 2 * TURN_GATE

    def _accept(self, pose: Pose) -> None:
        self.accepted_at, self._discredited = pose.time, False
        self._flown, self._turned, self._doubt, self._unseen = ZERO, 0.0, 0.0, 0.0

    def _align(self, pose: Pose) -> None:
        """Makes this pose mean where the track is now."""
        self._frame = (pose.position, self._track.heading - heading(pose.orientation), self._track.position)

    def _in_odom(self, pose: Pose) -> tuple[Vec3, float]:
        assert self._frame
        point, turn, place = self._frame
        x, y, z = sub(pose.position, point)
        flat = turn_flat(x, y, math.sin(turn), math.cos(turn))
        return add(place, (*flat, z)), heading(pose.orientation) + turn
