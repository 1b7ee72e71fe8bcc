"""Take off, tune the PID, write gains.yaml and land. The arguments are the flags of `quad tune`."""

from launch import LaunchDescription

from quad_control.stack.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("tune.launch.py", "tune")
