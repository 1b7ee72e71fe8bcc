"""Your own simulator as the plant: it publishes `odom` and takes `cmd_wrench`.

    python examples/own_simulator.py &
    quad fly --plant external

It needs nothing from quad_control. It waits for each command, so it may run at any speed.
"""

import time
from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Quaternion, Vector3, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from scipy.spatial.transform import Rotation

MASS, INERTIA, DRAG, STEP = 0.481, np.array([3.4e-3, 4.0e-3, 6.9e-3]), 0.29, 0.01


def main():
    rclpy.init()
    node, commands = rclpy.create_node("own_simulator"), {}
    publisher = node.create_publisher(Odometry, "odom", 10)
    node.create_subscription(
        WrenchStamped,
        "cmd_wrench",
        lambda m: commands.update({(m.header.stamp.sec, m.header.stamp.nanosec): m.wrench}),
        10,
    )
    position, velocity, attitude, rates = np.zeros(3), np.zeros(3), Rotation.identity(), np.zeros(3)
    for tick in range(10**9):
        odom, stamp = Odometry(), divmod(tick * 10**7, 10**9)
        odom.header.stamp.sec, odom.header.stamp.nanosec = stamp
        odom.pose.pose.position = Point(**dict(zip("xyz", position, strict=True)))
        odom.pose.pose.orientation = Quaternion(**dict(zip("xyzw", attitude.as_quat(), strict=True)))
        # The twist is in the body's frame.
        odom.twist.twist.linear = Vector3(**dict(zip("xyz", attitude.inv().apply(velocity), strict=True)))
        odom.twist.twist.angular = Vector3(**dict(zip("xyz", rates, strict=True)))
        asked_at = 0.0
        while stamp not in commands:
            if time.monotonic() > asked_at + 0.1:  # again, in case the stack was not yet listening
                publisher.publish(odom)
                asked_at = time.monotonic()
            rclpy.spin_once(node, timeout_sec=0.1)
        wrench = commands.pop(stamp)

        force = attitude.apply([0.0, 0.0, wrench.force.z]) - DRAG * velocity
        torque = np.array([wrench.torque.x, wrench.torque.y, wrench.torque.z])
        velocity += STEP * (force / MASS - [0.0, 0.0, 9.81])
        rates += STEP * (torque - np.cross(rates, INERTIA * rates)) / INERTIA
        if position[2] + STEP * velocity[2] < 0.0:  # the ground
            velocity, rates = np.zeros(3), np.zeros(3)
        position += STEP * velocity
        attitude *= Rotation.from_rotvec(STEP * rates)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        main()
