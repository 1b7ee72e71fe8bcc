"""A ROS 2 quadrotor stack: the maths imports without ROS or Gazebo."""

__version__ = "0.1.0"
