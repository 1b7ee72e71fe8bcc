# Table 1 of the backstepping paper, with realistic rotors, drag and sensors.
# `--params paper-plant` makes it the paper's ideal plant.
format_version: 1
mass: 0.468
inertia: {x: 4.856e-3, y: 4.856e-3, z: 8.801e-3}
# The table swaps the thrust and torque constants: their ratio is 1.14e-7 / 2.98e-6.
rotor: {arm: 0.225, max_thrust: 2.296, yaw_ratio: 0.0383, lag: 0.025}
drag: {linear: 0.25}
