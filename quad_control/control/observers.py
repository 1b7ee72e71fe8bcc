"""Disturbance observers: each estimate is a low-pass of what was measured less what the model expected."""

from quad_control.core.kernel import kernel
from quad_control.core.vectors import Vec3


@kernel
def lag_share(lag: float, dt: float) -> float:
    """The step of a discrete first-order filter whose mean delay is exactly `lag`."""
    return dt / (dt + lag)


@kernel
def observe_one(estimate: float, change: float, expected: float, bandwidth: float, dt: float) -> float:
    """`change` is how much the measurement moved in `dt`, and `expected` the model's rate."""
    return estimate + (change - (expected + estimate) * dt) * bandwidth / (1.0 + bandwidth * dt)


@kernel
def observe(estimate: Vec3, change: Vec3, expected: Vec3, bandwidth: Vec3, dt: float) -> Vec3:
    return (
        observe_one(estimate[0], change[0], expected[0], bandwidth[0], dt),
        observe_one(estimate[1], change[1], expected[1], bandwidth[1], dt),
        observe_one(estimate[2], change[2], expected[2], bandwidth[2], dt),
    )
