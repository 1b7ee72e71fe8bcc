# The backstepping paper's ideal plant: no rotor lag or limits, no drag, and perfect sensors.
# Use it with `--vehicle paper`.
/**/plant:
  ros__parameters:
    rotor: {lag: 0.0, max_thrust: 1000.0, min_thrust: -1000.0}
    drag: {linear: 0.0}
    sensor: {delay: 0.0, position_noise: 0.0, velocity_noise: 0.0, attitude_noise: 0.0, rate_noise: 0.0}
/**/backstepping:
  ros__parameters:
    foresight: 0.0  # it makes up for the rotors' lag and the sensors' delay
    model:
      rotor: {lag: 0.0, max_thrust: 1000.0, min_thrust: -1000.0}
      drag: 0.0
      delay: 0.0
