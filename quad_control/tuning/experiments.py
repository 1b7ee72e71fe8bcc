"""What is flown to learn about the vehicle: a sweep, or Ziegler and Nichols's relay."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from quad_control.control.pid import AxisGains, AxisModel, Pid
from quad_control.core.scalar import TAU, clip
from quad_control.tuning.tuner import Tick

SWEEP = 9.5  # s
# Hz at the start and at the end. The sweeps differ, so that no axis can be taken for another.
BANDS = ((0.22, 1.5), (1.4, 0.2), (0.17, 1.7), (2.0, 0.45))
PUSH, RELAY_PUSH = 1.7, 0.9  # m/s² on an axis that takes a tilt
SQUARENESS = 2.0  # sharper edges would saturate the rotors
RATES = (0.6, 0.6, 0.7, 0.5)  # m/s or rad/s on one that takes a rate
MOST = 0.7  # share of full stick
FORESIGHT = 0.5  # s; a swing is judged by its speed too
FULL, SILENT = 0.35, 0.6  # shares of the room, between which the sweep dies away
HYSTERESIS = 0.01  # m or rad
CYCLES, AVERAGED, RELAY_TIMEOUT = 6, 3, 90.0


class Experiment(ABC):
    phase: str
    duration: float  # s, roughly

    @abstractmethod
    def command(self, time: float, tick: Tick) -> list[float]:
        """Before it is clipped."""

    def over(self, time: float) -> bool:
        return time >= self.duration

    def proposal(self, before: Pid) -> list[AxisGains] | None:
        """Gains of its own; None leaves them to the descent."""
        return None


def swing(error: float, rate: float) -> float:
    return math.hypot(error, FORESIGHT * rate)


def _strengths(models: Sequence[AxisModel], push: float) -> list[float]:
    return [
        min((rate * model.drag if model.takes_rate else push) / model.gain, MOST)
        for model, rate in zip(models, RATES, strict=True)
    ]


class Sweep(Experiment):
    """A clipped sine of gliding frequency on each axis, on top of the PID's command."""

    phase = "exciting"

    def __init__(self, models: Sequence[AxisModel], room: Sequence[float], duration: float = SWEEP) -> None:
        self._strengths, self.room, self.duration = (
            _strengths(models, PUSH * min(room[0], 1.0)),
            room,
            duration,
        )

    def command(self, time: float, tick: Tick) -> list[float]:
        commands = []
        for (first, last), strength, room, command, error, rate in zip(
            BANDS, self._strengths, self.room, tick.command, *tick.errors(), strict=True
        ):
            growth = math.log(last / first) / self.duration
            wave = math.cos(TAU * first * math.expm1(growth * time) / growth)
            strength *= clip((SILENT - swing(error, rate) / room) / (SILENT - FULL), 0.0, 1.0)
            commands.append(command + strength * clip(SQUARENESS * wave, -1.0, 1.0))
        return commands


class Cycle(NamedTuple):
    period: float
    amplitude: float


class _Switch:
    """One axis's relay. Its centre follows the wind from cycle to cycle."""

    def __init__(self, strength: float, centre: float) -> None:
        self.strength, self._centre, self._sign = strength, centre, 1.0
        self.cycles: list[Cycle] = []
        self._rose: float | None = None
        self._fell = self._low = self._high = 0.0

    def command(self, time: float, error: float) -> float:
        self._low, self._high = min(self._low, error), max(self._high, error)
        if error * self._sign < -HYSTERESIS:
            self._sign = -self._sign
            if self._sign < 0:
                self._fell = time
            else:
                if self._rose is not None and time > self._rose:
                    period = time - self._rose
                    self.cycles.append(Cycle(period, (self._high - self._low) / 2))
                    self._centre += 0.7 * self.strength * (2 * (self._fell - self._rose) / period - 1)
                self._rose, self._low, self._high = time, error, error
        return self._centre + self._sign * self.strength


class Relay(Experiment):
    """Åström and Hägglund's relay finds the ultimate gain and period; the classic table does the rest."""

    phase, duration = "relay", 30.0

    def __init__(self, models: Sequence[AxisModel], trim: Sequence[float]) -> None:
        self._models = models
        self._switches = list(map(_Switch, _strengths(models, RELAY_PUSH), trim))

    def command(self, time: float, tick: Tick) -> list[float]:
        return [
            clip(switch.command(time, error), -1.0, 1.0) if len(switch.cycles) < CYCLES else command
            for switch, error, command in zip(self._switches, tick.errors()[0], tick.command, strict=True)
        ]

    def over(self, time: float) -> bool:
        return time > RELAY_TIMEOUT or all(len(switch.cycles) >= CYCLES for switch in self._switches)

    def proposal(self, before: Pid) -> list[AxisGains]:
        """An axis that never cycled gets zeros, which are refused."""
        proposed = []
        for switch, model, old in zip(self._switches, self._models, before[:4], strict=True):
            kp, period = 0.0, 1.0
            if len(switch.cycles) >= CYCLES:
                period, amplitude = (sum(x) / AVERAGED for x in zip(*switch.cycles[-AVERAGED:], strict=True))
                kp = 0.6 * 4 * switch.strength / (math.pi * amplitude)
            # On a tilt, a step that kp acts on overshoots by three quarters.
            weight = 1.0 if model.takes_rate else 0.0
            proposed.append(old._replace(kp=kp, ki=2 * kp / period, kd=kp * period / 8, weight=weight))
        return proposed
