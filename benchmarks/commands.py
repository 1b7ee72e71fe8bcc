"""Wall time of each `quad` command and Python entry point, on small and large inputs.

    ./run python benchmarks/commands.py

Each runs twice. The first run of a command that compiles starts with an empty cache, as after an
installation. The launch files are timed where a ROS 2 workspace with this package is sourced.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

QUAD = [sys.executable, "-m", "quad_control"]
EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = f"""
--help
doctor
fly missing.csv
trajectory few.csv
trajectory many.csv
trajectory million.csv
trajectory million.csv --no-page
trajectory too-many.csv
fly few.csv --plant builtin --out few
fly few.csv
fly --wind gusts --out gusts
fly circle --duration 600 --plant builtin --wind gusts --out long
report gusts
report long
report gusts few long
report gusts --export pdf --export csv
tune --wind gusts
learn --wind gusts
learn --from-log gusts/flight.mcap
learn --from-log long/flight.mcap
sweep {shlex.quote(str(EXAMPLES / "sweep.yaml"))}
"""
LAUNCHES = """
sim.launch.py --show-args
sim.launch.py plant:=builtin speed:=max trajectory:=few.csv duration:=20
sim.launch.py plant:=builtin speed:=max trajectory:=circle duration:=600 wind:=gusts
tune.launch.py plant:=builtin speed:=max wind:=gusts
learn.launch.py plant:=builtin speed:=max wind:=gusts
ardrone.launch.py
"""
AT_A_RUNNING_STACK = """
param get backstepping x.kp
param set backstepping x.kp 15
param save backstepping
"""
ROLLOUTS = """
from quad_control.control.laws import default_gains
from quad_control.rollout.batch import Flight, Reference, fly
from quad_control.trajectory.envelope import reference_limits
from quad_control.trajectory.route import plan
from quad_control.vehicle.file import load_vehicle
drone = load_vehicle()
path = Reference.of(plan("circle", reference_limits(drone), duration=20).curve)
gains = default_gains("backstepping", drone)
fly([Flight(gains, drone.airframe, seed=seed) for seed in range({count})], path)
"""


def write_routes(folder):
    draw = np.random.default_rng(8)
    for name, count in (("few", 5), ("many", 900)):
        points = draw.uniform((-3, -3, 0.5), (3, 3, 2.5), (count, 3))
        np.savetxt(folder / f"{name}.csv", points, "%.3f", ",", header="x,y,z", comments="")
    for name, count in (("million", 10**6), ("too-many", 2 * 10**6 + 1000)):
        t = np.arange(count) / 200
        path = np.column_stack([t, 2 * np.sin(t / 3), np.sin(t / 1.7), 1.5 + np.sin(t / 5) / 2])
        path[:, 1:] += draw.normal(0, 0.002, (count, 3))
        np.savetxt(folder / f"{name}.csv", path, "%.4f", ",", header="t,x,y,z", comments="")


def timed(label, command, folder):
    took, env = [], os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder)}
    for _ in range(2):
        began = time.monotonic()
        status = subprocess.run(command, cwd=folder, env=env, capture_output=True).returncode
        took.append(time.monotonic() - began)
    print(f"{took[0]:6.2f} s, then {took[1]:6.2f} s  exit {status}  {label}", flush=True)


def each(lines, folder):
    for line in lines.strip().splitlines():
        timed(f"quad {line}", [*QUAD, *shlex.split(line)], folder)


def main(folder):
    write_routes(folder)
    each(COMMANDS, folder)
    if shutil.which("ros2"):
        for line in LAUNCHES.strip().splitlines():
            timed(f"ros2 launch {line}", ["ros2", "launch", "quad_control", *line.split()], folder)
    start = [*QUAD, "start", "--plant", "builtin"]
    with subprocess.Popen(start, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as stack:
        stack.stderr.readline()
        each(AT_A_RUNNING_STACK, folder)
        stack.terminate()
    for count in (1, 10_000):
        script = [sys.executable, "-c", ROLLOUTS.format(count=count)]
        timed(f"Python: imports and {count} rollouts of 20 s", script, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
