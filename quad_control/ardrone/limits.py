"""The drone's settings, and the handshake that writes them (Parrot SDK 2.0.1, ardrone_control_ack.c)."""

import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from quad_control.ardrone import at, navdata
from quad_control.core.parameters import Spec, Value, updated, values

RESEND = 0.4  # s
OPTIONS_KEY = "general:navdata_options"
_OPTIONS = (navdata.DEMO, navdata.TIME, navdata.RAW, navdata.PHYSICAL, navdata.PWM, navdata.ALTITUDE)
_SECTIONS = {"navdata_demo": "general", "ultrasound_freq": "pic"}
_WHOLE = ("altitude_max", "altitude_min")


class Limits(NamedTuple):
    """The drone's own names and units, with the factory's indoor values (config_keys.h).

    They are written in this order: `navdata_demo` ends the bootstrap, and `outdoor` overwrites the
    tilt, climb and turn limits.
    """

    navdata_demo: Annotated[bool, Spec("Navdata at 15 Hz, not 200 Hz")] = False
    outdoor: Annotated[bool, Spec("Turn on the drone's wind estimator")] = False
    flight_without_shell: Annotated[bool, Spec("The indoor hull is off")] = False
    euler_angle_max: Annotated[float, Spec("Tilt at full stick", "rad", 0.01, 0.52, fixed=True)] = 0.20944
    control_vz_max: Annotated[float, Spec("Climb rate at full stick", "mm/s", 200, 2000, fixed=True)] = 700.0
    control_yaw: Annotated[float, Spec("Turn rate at full stick", "rad/s", 0.7, 6.11, fixed=True)] = 1.74533
    altitude_max: Annotated[float, Spec("The drone climbs no higher", "mm", 500, 100_000)] = 3000.0
    altitude_min: Annotated[float, Spec("The drone sinks no lower", "mm", 0, 500)] = 50.0
    ultrasound_freq: Annotated[int, Spec("Sonar channel; neighbours need different ones", "", 7, 8)] = 8


def changed(limits: Limits, changes: Mapping[str, Value]) -> Limits:
    """Names may carry their section, as in `control:outdoor`. A bad name or value is an InputError."""
    return updated(limits, {name.rpartition(":")[2]: value for name, value in changes.items()})


def key_of(name: str) -> str:
    return f"{_SECTIONS.get(name, 'control')}:{name}"


def _commands(limits: Limits) -> list[at.Command]:
    commands = []
    for name, value in values(limits).items():
        text = str(value).upper() if isinstance(value, bool) else f"{value:.{0 if name in _WHOLE else 5}f}"
        commands.append(at.config(key_of(name), text.removesuffix(".00000")))
    commands.insert(1, at.config(OPTIONS_KEY, str(sum(1 << tag for tag in _OPTIONS))))
    return commands


class LimitWriter:
    """Writes one key at a time. An ACK names no key, so it counts only if the bit was seen low first."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.restart()

    def restart(self) -> None:
        self._queue = _commands(self.limits)
        self._first_sent: float | None = None  # of the key at the head of the queue
        self._last_sent = -math.inf

    def change(self, limits: Limits) -> None:
        """A key in flight is finished first, or its ACK would pass for the next one's."""
        if limits != self.limits:
            self.limits = limits
            self._queue = self._queue[: self._first_sent is not None] + _commands(limits)

    @property
    def pending(self) -> str | None:
        """The key that is being written; None once all are acknowledged."""
        return str(self._queue[0].arguments[0]) if self._queue else None

    def waited(self, now: float) -> float:
        return 0.0 if self._first_sent is None else now - self._first_sent

    def step(self, now: float, acknowledged: bool) -> list[at.Command]:
        if acknowledged:
            if self._first_sent is not None:
                del self._queue[0]
                self._first_sent, self._last_sent = None, -math.inf
            return [at.CLEAR_ACK]
        if not self._queue or now - self._last_sent < RESEND:
            return []
        if self._first_sent is None:
            self._first_sent = now
        self._last_sent = now
        return self._queue[:1]
