"""Our own integrator: semi-implicit Euler at 500 Hz, the scheme and the step that Gazebo uses."""

from quad_control.core.kernel import kernel
from quad_control.core.timing import PHYSICS_STEP, SUBSTEPS
from quad_control.core.vectors import Vec3, Vec4, add, add_scaled, lerp4, scale, turned
from quad_control.vehicle.body import Body, Drift, Physics, accelerations

SETTLE = 0.98  # the share of its tilt that a body on the ground keeps, per step


@kernel
def physics_step(
    physics: Physics, body: Body, speeds: Vec4, wanted: Vec4, air: Vec3, drift: Drift
) -> tuple[Body, Vec4]:
    """The ground is flat at z = 0, does not bounce and does not let the body slide."""
    speeds = lerp4(speeds, wanted, physics.spin_up)
    linear, angular = accelerations(physics, body, speeds, air)
    velocity = add_scaled(body.velocity, linear, PHYSICS_STEP)
    height = body.position[2] + (velocity[2] + drift.climb) * PHYSICS_STEP
    free = 0.0 if height < 0.0 else 1.0
    velocity = scale(velocity, free)
    rates = scale(add_scaled(body.rates, angular, PHYSICS_STEP), free)
    x, y, _ = add_scaled(body.position, velocity, PHYSICS_STEP)
    q, keep = body.attitude, SETTLE + (1.0 - SETTLE) * free
    attitude = turned(
        (q[0] * keep, q[1] * keep, q[2], q[3]), scale(add(rates, drift.rates), PHYSICS_STEP * free)
    )
    return Body((x, y, height * free), velocity, attitude, rates), speeds


class Integrator:
    """Moves the body for `Simulator`, as `Gazebo` does."""

    def place(self, body: Body) -> Body:
        return body

    def advance(
        self, physics: Physics, body: Body, speeds: Vec4, wanted: Vec4, air: Vec3, drift: Drift
    ) -> tuple[Body, Vec4]:
        for _ in range(SUBSTEPS):
            body, speeds = physics_step(physics, body, speeds, wanted, air, drift)
        return body, speeds
