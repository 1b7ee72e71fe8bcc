"""Height and climb rate, from the drone's altitude and its accelerometer."""

from quad_control.core.scalar import GRAVITY, blend, clip, decay

DEAD_ZONE = 0.3  # m; under about this the altitude reads 0 (274 mm in the TU Delft flight)
SONAR_LAG = 0.08  # s, against motion capture in the same flight
JUMP = 0.12  # m; tum_ardrone also ignores steps from about this size
FASTEST = 2.0  # m/s, the highest climb limit that the drone takes
FORGIVE = 0.05  # m/s at which a jump that stays comes to be believed
LIFT_OFF = 0.15  # m/s
BANDWIDTH, BANDWIDTH_ALONE = 3.0, 5.0  # rad/s, with and without the accelerometer


class Height:
    """A critically damped filter over height, climb rate and the accelerometer's bias."""

    def __init__(self) -> None:
        self.z = self.climb = 0.0
        self.sees_floor = False
        self._bias: float | None = None  # m/s²
        self._reading = 0.0  # the last valid altitude
        self._blind = 0.0  # s since then
        self._jumps = 0.0  # m of the altitude that we do not believe

    def rest(self, dt: float, force: float | None) -> float:
        """On the ground, where the bias can be read off. Returns the correction to `z`."""
        if force is not None:
            bias = force - GRAVITY if self._bias is None else self._bias
            self._bias = bias + (force - GRAVITY - bias) * blend(2.0, dt)
        shift = -self.z
        self.z = self.climb = self._reading = self._blind = self._jumps = 0.0
        self.sees_floor = False
        return shift

    def skip(self, gap: float) -> None:
        """Nothing is known of the last `gap` seconds."""
        self.climb, self.sees_floor = 0.0, False
        self._blind += gap

    def fly(self, dt: float, altitude: float, force: float | None) -> float:
        """`force` is the upward specific force. Returns the part of the change in `z` that is not motion."""
        if self._bias is None and force is not None:
            self._bias = force - GRAVITY
        # Without an accelerometer, the bias stands for the whole acceleration.
        bias = self._bias or 0.0
        acceleration = (0.0 if force is None else force - GRAVITY) - bias
        if altitude <= 0.0:
            self._coast(dt, 0.0 if force is None else acceleration)
            return 0.0
        self.z += (self.climb + 0.5 * acceleration * dt) * dt
        self.climb += acceleration * dt
        error = self._without_jumps(dt, altitude) + self.climb * SONAR_LAG - self.z
        if not self.sees_floor:
            self.sees_floor = True
            self.z += error
            return error
        if dt > 0.0:
            keep = decay((BANDWIDTH_ALONE if force is None else BANDWIDTH) * dt)
            self.z += (1.0 - keep**3) * error
            self.climb += 1.5 * (1.0 - keep) ** 2 * (1.0 + keep) * error / dt
            self._bias = bias - (1.0 - keep) ** 3 * error / dt**2
        return 0.0

    def _without_jumps(self, dt: float, altitude: float) -> float:
        step = altitude - (self._reading or DEAD_ZONE)
        if abs(step) > JUMP + FASTEST * (self._blind + dt):
            self._jumps += step - self.climb * dt
        self._jumps -= clip(self._jumps, -FORGIVE * dt, FORGIVE * dt)
        self._reading, self._blind = altitude, 0.0
        return altitude - self._jumps

    def _coast(self, dt: float, acceleration: float) -> None:
        """No altitude. The climb rate leaks away, so that a bias cannot carry the estimate far."""
        self.sees_floor = False
        self.climb += (acceleration - 0.7 * self.climb) * dt
        if self._reading > DEAD_ZONE + JUMP:
            self._blind += dt
            self.z = max(self.z + self.climb * dt, 0.0)
        elif self.z > 0.0 or self.climb > LIFT_OFF:
            self.z = clip(self.z + self.climb * dt, 0.0, max(self.z, DEAD_ZONE))
        else:
            self.climb = max(self.climb, 0.0)
