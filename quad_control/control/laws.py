"""The control laws behind one interface, for the nodes and for rollouts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from quad_control.control.backstepping import (
    Backstepping,
    BacksteppingState,
    backstepping_start,
    backstepping_step,
)
from quad_control.control.defaults import default_backstepping, default_stick_backstepping
from quad_control.control.pid import Pid, default_pid, pid_start, pid_step
from quad_control.control.schedule import Schedule
from quad_control.control.stick_backstepping import StickBackstepping, stick_start, stick_step
from quad_control.core.kernel import kernel
from quad_control.core.vectors import ZERO, Vec3, Vec4
from quad_control.trajectory.knots import Setpoint
from quad_control.vehicle.airframe import Vehicle
from quad_control.vehicle.body import Body

Gains = Pid | Backstepping | StickBackstepping
GROUND_CLEARANCE = 0.04  # m; below it the ground may be holding the vehicle up


class Law(NamedTuple):
    name: str
    wrench: bool  # whether its command is thrust and torques, or cmd_vel
    start: Callable[..., Any]  # (gains, sensed, now, applied) -> state
    step: Callable[..., Any]  # (gains, state, sensed, now, ahead, dt, grounded) -> command, state
    lookahead: Callable[..., float]  # (gains) -> how many seconds `ahead` is
    attitude: Callable[..., Any]  # (state) -> the attitude error and commanded rate that the reward counts


@kernel
def _fixed_step(
    gains: Backstepping,
    state: BacksteppingState,
    sensed: Body,
    now: Setpoint,
    ahead: Setpoint,
    dt: float,
    grounded: bool,
) -> tuple[Vec4, BacksteppingState]:
    return backstepping_step(gains, None, state, sensed, now, dt, grounded)


@kernel
def _scheduled_step(
    gains: Backstepping,
    state: BacksteppingState,
    sensed: Body,
    now: Setpoint,
    ahead: Setpoint,
    dt: float,
    grounded: bool,
) -> tuple[Vec4, BacksteppingState]:
    return backstepping_step(gains, gains.schedule, state, sensed, now, dt, grounded)


@kernel
def _no_lookahead(gains: Backstepping) -> float:
    return 0.0


@kernel
def _pid_lookahead(gains: Pid) -> float:
    return gains.lookahead


@kernel
def _stick_lookahead(gains: StickBackstepping) -> float:
    return gains.model.delay


@kernel
def _attitude(state: BacksteppingState) -> tuple[Vec3, Vec3]:
    return state.attitude_error, state.filters.angle_rate


@kernel
def _no_attitude(state: Any) -> tuple[Vec3, Vec3]:
    return ZERO, ZERO


PID = Law("pid", False, pid_start, pid_step, _pid_lookahead, _no_attitude)
STICKS = Law("stick_backstepping", False, stick_start, stick_step, _stick_lookahead, _no_attitude)
FIXED = Law("backstepping", True, backstepping_start, _fixed_step, _no_lookahead, _attitude)
SCHEDULED = FIXED._replace(name="scheduled_backstepping", step=_scheduled_step)


def law_of(gains: Gains) -> Law:
    if isinstance(gains, Backstepping):
        return FIXED if gains.schedule == Schedule() else SCHEDULED
    return PID if isinstance(gains, Pid) else STICKS


def default_gains(controller: str, vehicle: Vehicle) -> Gains:
    if controller == "pid":
        return default_pid(vehicle)
    return default_backstepping(vehicle) if vehicle.takes_wrench else default_stick_backstepping(vehicle)
