"""The compiled closed loop, without ROS."""
