# The backstepping paper's controller as printed (section 6): its gains, and none of our additions.
# It is soft: expect decimetres of error in calm air and metres in wind.
/**/backstepping:
  ros__parameters:
    format_version: 1
    x: {kp: 1.0, kd: 2.0}
    y: {kp: 1.0, kd: 2.0}
    z: {kp: 1.0, kd: 2.0}
    roll: {k1: 0.1, k2: 0.1, rate_filter: 15.0, angle_filter: 10.0}
    pitch: {k1: 0.1, k2: 0.1, rate_filter: 15.0, angle_filter: 10.0}
    yaw: {k1: 0.1, k2: 0.1, rate_filter: 15.0, angle_filter: 10.0}
    observers: false
    feedforward: false
    thrust_lag: 0.0
    foresight: 0.0
    braking: 1000000.0
    max_tilt: 1.57
