"""The share of a vehicle's authority that a reference may use. The rest is for wind and errors."""

import math

from quad_control.core.scalar import GRAVITY
from quad_control.trajectory.limits import Limits
from quad_control.vehicle.airframe import Vehicle

SHARE = 0.7


def reference_limits(vehicle: Vehicle) -> Limits:
    frame, sticks = vehicle.airframe, vehicle.cmd_vel
    drag = frame.drag.linear / frame.mass
    if vehicle.takes_wrench:
        most = 4 * frame.rotor.max_thrust / frame.mass
        flat = min(0.5 * SHARE * math.sqrt(most**2 - GRAVITY**2), 6.0)
        return Limits(vehicle.top_speed, flat, drag, 2.0, min(0.4 * (most - GRAVITY), 4.0), 30.0, 3.0, 6.0)
    lags = frame.autopilot
    flat = GRAVITY * math.tan(SHARE * sticks.max_tilt)
    speed = min(vehicle.top_speed, SHARE * sticks.max_speed if sticks.velocity_mode else math.inf)
    climb, yaw_rate = SHARE * sticks.max_climb, SHARE * sticks.max_yaw_rate
    return Limits(
        speed,
        flat,
        drag,
        climb,
        0.5 * climb / lags.climb_lag,
        0.6 * flat / lags.tilt_lag,
        yaw_rate,
        0.3 * yaw_rate / lags.yaw_lag,
    )
