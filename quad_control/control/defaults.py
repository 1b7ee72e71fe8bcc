"""Backstepping gains from a vehicle file.

The figures come from a search over rollouts of the AR.Drone (benchmarks/default_gains.py). Another
vehicle gets them scaled by how soon it answers a command.
"""

from quad_control.control.backstepping import AttitudeGains, Backstepping, Model
from quad_control.control.position import PositionGains
from quad_control.control.stick_backstepping import StickBackstepping, StickModel, YawGains
from quad_control.core.timing import TICK
from quad_control.vehicle.airframe import MAX_DELAY, Vehicle


def default_backstepping(vehicle: Vehicle) -> Backstepping:
    frame = vehicle.airframe
    # 1 for the AR.Drone. Past 1.3, sensor noise and the rotors' authority set the limit, not lag.
    pace = min(0.055 / (frame.rotor.lag + frame.sensor.delay + 2 * TICK), 1.3)
    flat = PositionGains(19.6 * pace**2, 6.4 * pace, 4.7 * pace)
    tilt = AttitudeGains(2.8 * pace, 29.4 * pace, 25.2 * pace, 21.5 * pace, 3.5 * pace)
    return Backstepping(
        x=flat,
        y=flat,
        z=PositionGains(39.5 * pace**2, 7.4 * pace, 4.7 * pace),
        roll=tilt,
        pitch=tilt,
        yaw=AttitudeGains(3.0 * pace, 8.0 * pace, 10.0 * pace, 8.0 * pace, 2.0 * pace),
        model=Model(
            frame.mass, frame.inertia, frame.rotor, frame.drag.linear / frame.mass, frame.sensor.delay
        ),
        observers=True,
        feedforward=True,
        tilt_drift_observer=10.0 * pace,
        climb_drift_observer=10.0 * pace,
        mass_observer=0.3,
        lead=0.04 / pace,
        braking=2.5,
        max_tilt=0.8,
    )


def default_stick_backstepping(vehicle: Vehicle) -> StickBackstepping:
    frame, lags = vehicle.airframe, vehicle.airframe.autopilot
    delay = min(lags.link_delay + frame.sensor.delay, MAX_DELAY)
    drag = 1 / lags.speed_lag if vehicle.cmd_vel.velocity_mode else max(frame.drag.linear / frame.mass, 0.01)
    pace = min(0.25 / (delay + lags.tilt_lag), 2.0)  # 1 for the AR.Drone
    rise = min(0.4 / (delay + lags.climb_lag), 2.0)
    flat = PositionGains(2.5 * pace**2, 2.0 * pace, 0.8 * pace)
    return StickBackstepping(
        x=flat,
        y=flat,
        z=PositionGains(1.5 * rise / lags.climb_lag, 0.6 / lags.climb_lag, 0.2 * rise),
        yaw=YawGains(min(0.4 / (delay + lags.yaw_lag), 4.0)),
        model=StickModel(vehicle.cmd_vel, delay, lags.tilt_lag, lags.climb_lag, lags.yaw_lag, drag),
        observers=True,
        feedforward=True,
        angle_filter=20.0 * pace,
        lag_share=1.5,
        prediction=0.5,
        braking=0.8,
    )
