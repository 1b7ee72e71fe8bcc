"""A cylinder around the take-off point, which the vehicle must be able to stop inside."""

import math
from typing import NamedTuple

import numpy as np

from quad_control.core.scalar import GRAVITY
from quad_control.core.vectors import Vec3
from quad_control.trajectory.curve import Curve
from quad_control.vehicle.airframe import Vehicle

MARGIN = 0.05  # m that a reference leaves for the tracking error


class Brakes(NamedTuple):
    """How a vehicle stops once it is told to hover."""

    reaction: float  # s
    deceleration: float  # m/s²
    drag: float  # 1/s
    climb_lag: float  # s

    @classmethod
    def of(cls, vehicle: Vehicle) -> "Brakes":
        frame, lags = vehicle.airframe, vehicle.airframe.autopilot
        delay = frame.sensor.delay + lags.link_delay
        return cls(
            delay + lags.tilt_lag,
            GRAVITY * math.tan(vehicle.cmd_vel.max_tilt),
            frame.drag.linear / frame.mass,
            delay + lags.climb_lag,
        )

    def stop(self, position: Vec3, velocity: Vec3) -> tuple[float, float]:
        """The radius and the height at which it would come to rest. It takes arrays too."""
        speed = (velocity[0] ** 2 + velocity[1] ** 2) ** 0.5
        time = self.reaction + 0.5 * speed / (self.deceleration + 0.6 * self.drag * speed)
        x, y = position[0] + velocity[0] * time, position[1] + velocity[1] * time
        return (x * x + y * y) ** 0.5, position[2] + velocity[2] * self.climb_lag


def trespass(curve: Curve, brakes: Brakes, radius: float, ceiling: float) -> str | None:
    """Why following `curve` would set off the fence or the ceiling; None if it would not."""
    position, velocity, _ = np.moveaxis(curve.sample(curve.survey_times()), 0, -1)
    reach, height = (float(np.max(values)) + MARGIN for values in brakes.stop(position, velocity))
    if reach > radius:
        return f"needs {reach:.2f} m from the take-off point, with room to stop, and fence_radius is {radius:g} m"
    if height > ceiling:
        return f"needs a height of {height:.2f} m, with room to stop, and ceiling is {ceiling:g} m"
    return None
