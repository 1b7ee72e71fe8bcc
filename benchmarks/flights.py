"""The whole stack through `quad fly`: speed, time to take-off, memory, and whether every start flies.

./run python benchmarks/flights.py [STARTS]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

QUAD = [sys.executable, "-m", "quad_control"]


def memory(process):
    """MB of the whole tree, with shared pages counted once."""
    try:
        return sum(part.memory_full_info().pss for part in [process, *process.children()]) / 1e6
    except psutil.Error:
        return 0.0


def flight(*words):
    """The result, with the seconds until time started and the memory while following."""
    with tempfile.TemporaryDirectory() as folder:
        began, found = time.monotonic(), {}
        command = [*QUAD, "fly", *words, "--out", folder, "--json"]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr:
                if " s " in line:  # the first phase; it takes off at the first tick
                    found.setdefault("takeoff_s", time.monotonic() - began)
                if "following" in line:
                    found["memory_mb"] = memory(process)
            found |= json.loads(process.stdout.read())
        return found | {"whole_command": found["flight_s"] / (time.monotonic() - began)}


def main(starts):
    print("plant    controller    x real time  (whole command)  take-off s  memory MB")
    for plant in ("gazebo", "builtin"):
        for controller in ("backstepping", "pid"):
            runs = [flight("--plant", plant, "--controller", controller, "--wind", "gusts") for _ in range(5)]
            keys = ("real_time_factor", "whole_command", "takeoff_s", "memory_mb")
            print(
                "{:<9}{:<14}{:>11.1f}{:>17.1f}{:>12.1f}{:>11.0f}".format(
                    plant, controller, *(statistics.median(run[key] for run in runs) for key in keys)
                )
            )
    short = [
        flight("hover", "--duration", "1", "--plant", ("gazebo", "builtin")[n % 2]) for n in range(starts)
    ]
    flown = sum(run["outcome"] == "completed" for run in short)
    print(
        f"{flown} of {starts} starts flew; the slowest took off after "
        f"{max(run['takeoff_s'] for run in short):.1f} s"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
