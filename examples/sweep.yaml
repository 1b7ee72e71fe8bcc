# quad sweep examples/sweep.yaml
# One value is fixed; a list or a range varies. docs/sweeps.md has every key.
trajectory: figure8
duration: 20
wind: gusts

controller: [pid, backstepping]
wind.speed: {from: 0, to: 10, steps: 6}
mass: [0.40, 0.48, 0.56, 0.64, 0.72]
seeds: 10
