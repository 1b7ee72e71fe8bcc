"""The model of whichever vehicle flew, from what a controller may know: odometry and commands."""

import numpy as np

from quad_control.identify.autopilot import fit_autopilot
from quad_control.identify.model import Identified
from quad_control.identify.rigid_body import fit_rigid_body
from quad_control.identify.stretches import Samples, stretches_of
from quad_control.vehicle.airframe import Vehicle

LINK_GAP = 0.3  # s; Wi-Fi loses samples, and through cmd_vel nothing happens sooner than this


def identify(odom: Samples, commands: Samples, known: Vehicle) -> Identified:
    """`commands` are those of cmd_wrench if `known` takes it, else of cmd_applied."""
    if known.takes_wrench:
        return fit_rigid_body(stretches_of(odom, commands), known.airframe)._replace(sticks=known.cmd_vel)
    steered = np.abs(commands[1]).sum(axis=1) > 0.0  # all zeros leaves it to the autopilot
    return fit_autopilot(stretches_of(odom, (commands[0][steered], commands[1][steered]), LINK_GAP), known)
