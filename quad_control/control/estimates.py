"""The observers' estimates in physical units, for people."""

from typing import Any, NamedTuple

from quad_control.control.backstepping import Backstepping
from quad_control.control.stick_backstepping import StickBackstepping
from quad_control.core.vectors import ZERO, Vec3, scale, times


class Estimated(NamedTuple):
    force: Vec3  # N, in odom
    torque: Vec3  # N m, about the body's axes
    wind: Vec3  # m/s: the wind that would give that force through the model's drag
    mass: float  # kg


def estimates_of(gains: Backstepping | StickBackstepping, state: Any, nominal_mass: float) -> Estimated:
    """Through cmd_vel, the autopilot hides the mass, the torques and the vertical wind."""
    per_drag = 1.0 / gains.model.drag if gains.model.drag > 0 else 0.0
    if isinstance(gains, StickBackstepping):
        flat = (state.force[0], state.force[1], 0.0)
        return Estimated(scale(flat, nominal_mass), ZERO, scale(flat, per_drag), nominal_mass)
    force, torque, _, share = state.estimates
    mass = gains.model.mass * share
    return Estimated(
        scale(force, mass), times(torque, gains.model.inertia), scale(force, per_drag * share), mass
    )
