"""A controller of your own: a PD on position, through cmd_vel.

quad fly --controller examples/own_controller.py:Pd --set custom.kp=0.8
"""

import math

from quad_control.core.vectors import heading


class Pd:
    output = "cmd_vel"  # or "cmd_wrench", the default: then return thrust (N) and three torques (N m)
    kp = 0.7  # each public float is a parameter of the `custom` node
    kd = 0.55

    def start(self, vehicle):
        """Optional. `vehicle` is the vehicle file."""
        self.per_acceleration = 1 / (9.81 * vehicle.cmd_vel.max_tilt)

    def update(self, state, reference, dt):
        """`state`: position, velocity, attitude, rates. `reference`: position to jerk, as x, y, z, yaw."""
        x, y, z = (
            self.kp * (reference.position[i] - state.position[i])
            + self.kd * (reference.velocity[i] - state.velocity[i])
            for i in range(3)
        )
        x += self.per_acceleration * reference.acceleration[0]
        y += self.per_acceleration * reference.acceleration[1]
        yaw = heading(state.attitude)
        turn = math.remainder(reference.position[3] - yaw, math.tau)
        return x * math.cos(yaw) + y * math.sin(yaw), y * math.cos(yaw) - x * math.sin(yaw), 2 * z, turn
