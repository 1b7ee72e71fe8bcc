"""A cylinder around the take-off point, which the vehicle must be able to stop inside."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from quad_control.core.errors import InputError
from quad_control.core.scalar import GRAVITY
from quad_control.core.vectors import Vec3
from quad_control.trajectory.curve import Curve
from quad_control.trajectory.limits import Limits
from quad_control.vehicle.airframe import Vehicle

MARGIN = 0.03  # m; the failsafe leaves this for what `Brakes` leaves out, and a reference as much again


class Brakes(NamedTuple):
    """How a vehicle stops once it is told to hover."""

    reaction: float  # s
    deceleration: float  # m/s²
    drag: float  # 1/s
    climb_lag: float  # s
    max_climb: float  # m/s

    @classmethod
    def of(cls, vehicle: Vehicle) -> "Brakes":
        frame, lags = vehicle.airframe, vehicle.airframe.autopilot
        delay = frame.sensor.delay + lags.link_delay
        return cls(
            delay + lags.tilt_lag + 0.25 * lags.speed_lag,
            GRAVITY * math.tan(vehicle.cmd_vel.max_tilt),
            frame.drag.linear / frame.mass,
            delay + 1.3 * lags.climb_lag,
            vehicle.cmd_vel.max_climb,
        )

    def stop(self, position: Vec3, velocity: Vec3) -> tuple[float, float]:
        """The radius and the height at which it would come to rest. It takes arrays too."""
        speed = (velocity[0] ** 2 + velocity[1] ** 2) ** 0.5
        time = self.reaction + 0.5 * speed / (self.deceleration + 0.6 * self.drag * speed)
        x, y = position[0] + velocity[0] * time, position[1] + velocity[1] * time
        return (x * x + y * y) ** 0.5 + MARGIN, position[2] + velocity[2] * self.climb_lag + MARGIN


def trespass(curve: Curve, brakes: Brakes, radius: float, ceiling: float) -> str | None:
    """Why following `curve` would set off the fence or the ceiling; None if it would not."""
    position, velocity, _ = np.moveaxis(curve.sample(curve.survey_times()), 0, -1)
    reach, height = (float(np.max(values)) + MARGIN for values in brakes.stop(position, velocity))
    if reach > radius:
        return (
            f"needs {reach:.2f} m from the take-off point, with room to stop, "
            f"and fence_radius is {radius:g} m"
        )
    if height > ceiling:
        return f"needs a height of {height:.2f} m, with room to stop, and ceiling is {ceiling:g} m"
    return None


def fenced_limits(
    curves: Callable[[Limits], Iterable[Curve]], limits: Limits, brakes: Brakes, radius: float, ceiling: float
) -> Limits:
    """`limits`, or gentler ones, with which `curves` leave room to stop. Raises InputError if none do."""
    for slower in (1.0, 1.2, 1.5, 2.0, 3.0):
        powers = Limits(1, 2, 0, 1, 2, 3, 0, 0)  # of time, in each limit's unit; turning needs no room
        gentler = Limits._make(limit / slower**power for limit, power in zip(limits, powers, strict=True))
        planned = list(curves(gentler))
        if not (
            why := next(filter(None, (trespass(curve, brakes, radius, ceiling) for curve in planned)), None)
        ):
            return gentler
        at_once = brakes._replace(reaction=0.0, deceleration=math.inf, climb_lag=0.0)
        if any(trespass(curve, at_once, radius, ceiling) for curve in planned):
            break
    raise InputError(why)
