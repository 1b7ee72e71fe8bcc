"""The launch files, where ROS 2's `launch` is installed."""

import json
import subprocess
import sys

import pytest
from flying import CHECKOUT, PATIENCE, environment

pytest.importorskip("launch.actions")

LAUNCH = """
import runpy, sys
from launch import LaunchDescription, LaunchService
from launch.actions import SetLaunchConfiguration

service = LaunchService()
given = [SetLaunchConfiguration(*word.split(":=")) for word in sys.argv[2:]]
described = runpy.run_path(sys.argv[1])["generate_launch_description"]()
service.include_launch_description(LaunchDescription([*given, described]))
sys.exit(service.run())
"""


def launch(name, *words):
    command = [sys.executable, "-P", "-c", LAUNCH, CHECKOUT / f"launch/{name}.launch.py", *words]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=PATIENCE)


def test_sim_flies_and_leaves_a_result(tmp_path):
    done = launch(
        "sim",
        "plant:=builtin",
        "speed:=max",
        "duration:=3",
        "set:=wind.speed=2 plant.mass=0.5",
        f"out:={tmp_path}",
    )
    assert done.returncode == 0, done.stdout
    assert json.loads((tmp_path / "result.json").read_text())["outcome"] == "completed"


def test_a_failed_flight_fails_the_launch(tmp_path):
    done = launch("sim", "plant:=builtin", "speed:=max", "set:=plant.mass=5", f"out:={tmp_path}")
    outcome = json.loads((tmp_path / "result.json").read_text())["outcome"]
    assert (done.returncode, outcome == "completed", outcome in done.stdout) == (1, False, True)


def test_ardrone_has_no_default_address():
    done = launch("ardrone")
    assert (done.returncode, "ip:=" in done.stdout) == (1, True)
