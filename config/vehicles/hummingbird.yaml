# AscTec Hummingbird, from the figures in RotorPy 3.0.0 (hummingbird_params.py).
format_version: 1
mass: 0.5
inertia: {x: 3.65e-3, y: 3.68e-3, z: 7.03e-3}
# 5.57e-6 N/(rad/s)² at 1500 rad/s; 1.36e-7 N m/(rad/s)².
rotor: {arm: 0.17, max_thrust: 12.53, yaw_ratio: 0.0244, lag: 0.005}
# Rotor drag at the hover speed of 469 rad/s, and the frame's.
drag: {linear: 0.223, quadratic: 0.005}
sensor: {delay: 0.0}
