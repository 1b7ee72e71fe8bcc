"""Connect to an AR.Drone 2.0 at `ip:=ADDRESS`, and wait on the ground for `ardrone/takeoff`."""

from launch import LaunchDescription

from quad_control.stack.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("ardrone.launch.py", "start", plant="ardrone")
