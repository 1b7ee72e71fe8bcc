"""Learn a policy in flight. The arguments are the flags of `quad learn`."""

from launch import LaunchDescription

from quad_control.stack.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("learn.launch.py", "learn")
