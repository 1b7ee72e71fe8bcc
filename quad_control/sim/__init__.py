"""The simulated vehicle, on our integrator or in Gazebo."""
