"""Your own controller as a node: it reads `odom` and `reference`, and publishes `cmd_vel`.

python examples/own_node.py &
quad fly circle --controller none
"""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile
from trajectory_msgs.msg import MultiDOFJointTrajectory

from quad_control.core.vectors import heading
from quad_control.logs.records import stamp_of
from quad_control.nodes.messages import body_of
from quad_control.trajectory.blocks import knots_of
from quad_control.trajectory.knots import Track


def main():
    rclpy.init()
    node, track = rclpy.create_node("own_node"), Track()
    # With the stamp of the odom that it answers, a command joins a simulator's lockstep.
    # A plain Twist on cmd_vel works too, and is held until the next.
    publisher = node.create_publisher(TwistStamped, "cmd_vel_stamped", 10)

    def answer(odom):
        command = TwistStamped(header=odom.header)  # all zeros: hover
        if track.covers(stamp := stamp_of(odom.header.stamp)):
            body, wanted = body_of(odom), track.at(stamp)
            x, y, z = (
                0.7 * (wanted.position[i] - body.position[i]) + 0.55 * (wanted.velocity[i] - body.velocity[i])
                for i in range(3)
            )
            sin, cos = math.sin(heading(body.attitude)), math.cos(heading(body.attitude))
            linear = command.twist.linear
            linear.x, linear.y, linear.z = x * cos + y * sin, y * cos - x * sin, 2 * z
        publisher.publish(command)

    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(
        MultiDOFJointTrajectory, "reference", lambda block: track.extend(*knots_of(block)), latched
    )
    node.create_subscription(Odometry, "odom", answer, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        main()
