"""When to tell the drone that it stands level. Parrot requires that once after each start-up."""

import math

from quad_control.ardrone import at
from quad_control.ardrone.navdata import Navdata, airborne
from quad_control.core.scalar import blend

LEVEL = math.radians(3.0)  # a trim on a slope makes the drone lean by as much for the rest of the flight
STILL_FOR = 1.0  # s
STILL_TILT, STILL_RATE = math.radians(0.5), 0.1  # rad, rad/s; a real one at rest keeps within a tenth
SMOOTHING = 10.0  # 1/s
PATIENCE = 5.0  # s that a take-off waits for the drone to stand still
NEW_REQUEST = 2.0  # s between two calls, after which that wait starts again
REPEATS, REPEAT_EVERY = 5, 0.02  # FTRIM has no acknowledgement
SETTLE = 0.5  # s from the last FTRIM to the take-off
ADVICE = "After the flight, stand it on level ground and run `quad flattrim`"


class FlatTrim:
    """For one start-up of the drone."""

    def __init__(self) -> None:
        self.advice: str | None = None  # why a take-off went ahead without a trim
        self._due = True
        self._repeats = 0  # still to be sent
        self._sent_at = self._seen_at = self._asked_at = -math.inf
        self._waiting_since = self._still_since = math.inf
        self._tilt = self._rest_tilt = (0.0, 0.0)  # roll and pitch: smoothed, and when it came to rest

    def see(self, now: float, navdata: Navdata) -> None:
        if navdata.demo and airborne(navdata):
            self._due, self._repeats = False, 0
        if not (self._due and navdata.demo):
            return
        share, (roll, pitch, _) = blend(SMOOTHING, min(now - self._seen_at, 1.0)), navdata.demo.angles
        self._tilt = (
            self._tilt[0] + share * (roll - self._tilt[0]),
            self._tilt[1] + share * (pitch - self._tilt[1]),
        )
        self._seen_at = now
        turning = navdata.imu and math.hypot(*navdata.imu.rates) > STILL_RATE
        tipped = math.dist(self._tilt, self._rest_tilt) > STILL_TILT
        if turning or tipped or any(navdata.motors or ()) or self._still_since == math.inf:
            self._still_since, self._rest_tilt = now, self._tilt

    def lose_sight(self) -> None:
        """Unseen, the drone may be moved or take off."""
        self._repeats, self._still_since = 0, math.inf

    def start(self) -> None:
        self._repeats, self.advice = REPEATS, None

    def before_takeoff(self, now: float) -> str | None:
        """Trims if that is due and safe. Returns what the take-off has to wait for, if anything."""
        if now - self._asked_at > NEW_REQUEST:
            self._waiting_since = now
        self._asked_at = now
        if self._due and not self._repeats:
            if self._seen_at - self._still_since < STILL_FOR:
                if now - self._waiting_since < PATIENCE:
                    return "the drone has to stand still for a second, with its motors off, for a flat trim"
                self.advice = f"no flat trim: the drone was not seen to stand still, motors off. {ADVICE}"
            elif (lean := math.hypot(*self._tilt)) > LEVEL:
                self.advice = f"no flat trim: the drone leans {math.degrees(lean):.1f}°. {ADVICE}"
            else:
                self.start()
        return "a flat trim is under way" if self._repeats or now - self._sent_at < SETTLE else None

    def commands(self, now: float) -> list[at.Command]:
        """Call it only while the drone is landed."""
        if not self._repeats or now - self._sent_at < REPEAT_EVERY:
            return []
        self._repeats, self._sent_at = self._repeats - 1, now
        self._due = self._due and self._repeats > 0
        return [at.FLAT_TRIM]
