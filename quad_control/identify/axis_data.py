"""Flight data for fitting axis models, and what a fit gives. It needs numpy alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quad_control.control.pid import AxisModel
from quad_control.core.scalar import GRAVITY
from quad_control.vehicle.airframe import Vehicle


class AxisData(NamedTuple):
    """One row for each odom that was answered. The times need not be evenly spaced."""

    times: np.ndarray  # (n,) s, rising
    commands: np.ndarray  # (n, 4) cmd_vel, each held until the next
    velocities: np.ndarray  # (n, 4) along odom's x, y and z, and the rate of the heading
    headings: np.ndarray  # (n,) rad


class AxisFit(NamedTuple):
    model: AxisModel
    explained: float  # the share of the motion's variance, with slow drift left out, that it predicts
    residual: float  # m/s RMS, of the rest
    doubt: float  # relative standard error of its response, where the margins are decided
    noise: float  # m/s, standard deviation of the measured velocity
    gusts: float  # m/s² per √s, of the random walk that stands for the wind
    times: np.ndarray  # s, for the next two
    measured: np.ndarray  # m/s², in the heading frame
    modelled: np.ndarray  # with the mean wind


def vehicle_with(models: Sequence[AxisModel], vehicle: Vehicle) -> Vehicle:
    """`vehicle` as the models of x, y, z and yaw describe it. The weaker of x and y stands for both."""
    x, y, z, yaw = models
    frame, flat = vehicle.airframe, min(x, y, key=lambda model: model.gain)
    lags = frame.autopilot._replace(
        link_delay=max(flat.delay - frame.sensor.delay, 0.0),
        tilt_lag=max(x.lag, y.lag, 0.05),
        climb_lag=1 / z.drag,
        yaw_lag=1 / yaw.drag,
    )
    sticks = vehicle.cmd_vel._replace(max_climb=z.gain / z.drag, max_yaw_rate=yaw.gain / yaw.drag)
    if flat.takes_rate:
        lags, sticks = (
            lags._replace(speed_lag=1 / flat.drag),
            sticks._replace(max_speed=flat.gain / flat.drag),
        )
    else:
        sticks = sticks._replace(max_tilt=min(flat.gain / GRAVITY, 0.6))
        frame = frame._replace(drag=frame.drag._replace(linear=max(x.drag, y.drag) * frame.mass))
    return vehicle._replace(airframe=frame._replace(autopilot=lags), cmd_vel=sticks)
