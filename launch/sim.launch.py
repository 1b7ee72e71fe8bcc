"""Fly in simulation until stopped. The arguments are the flags of `quad fly`."""

from launch import LaunchDescription

from quad_control.stack.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("sim.launch.py", "fly")
