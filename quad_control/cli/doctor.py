"""`quad doctor`: what is installed, what is missing, and what to do."""

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from quad_control.cli.common import add_json, show

PIP = "pip install . in the checkout"
ROS = "use ./run, source a ROS 2 Jazzy installation, or pip install '.[ros]'"
JAZZY = "source a ROS 2 Jazzy installation; `quad` works without it"


class Piece(NamedTuple):
    name: str
    needed_for: str
    cure: str
    modules: str = ""  # to import
    program: str = ""  # or to find
    essential: bool = False


MESSAGES = ", ".join(
    f"{name}_msgs.msg" for name in ("nav", "sensor", "trajectory", "diagnostic", "visualization", "rosgraph")
)
PIECES = (
    Piece(
        "numpy, scipy, yaml, rich", "everything", PIP, "numpy, scipy.interpolate, yaml, rich", essential=True
    ),
    Piece("mcap, rosbags", "flight logs", PIP, "mcap.writer, rosbags.typesys", essential=True),
    Piece("plotly, matplotlib", "reports", PIP, "plotly, matplotlib", essential=True),
    Piece("rclpy", "flying", ROS, "rclpy.node", essential=True),
    Piece("ROS messages", "flying", ROS, f"{MESSAGES}, std_srvs.srv", essential=True),
    Piece("numba, cma", "quad learn and quad sweep", PIP, "numba, cma"),
    Piece(
        "Gazebo Harmonic",
        "--plant gazebo",
        "use ./run, or install gz-sim8's Python bindings; --plant builtin needs none",
        "gz.math7, sdformat14, gz.common5, gz.sim8",
    ),
    Piece("gz", "--gui", "use ./run, or install gz-tools2", program="gz"),
    Piece("launch", "ros2 launch", JAZZY, "launch.actions"),
    Piece("tf2", "/tf", "apt install ros-jazzy-tf2-msgs", "tf2_msgs.msg"),
    Piece("RViz", "--rviz", "apt install ros-jazzy-rviz2", program="rviz2"),
    Piece("dask.distributed", "quad sweep --cluster", "pip install '.[cluster]'", "distributed"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def _trouble(piece: Piece) -> str:
    """Imports are tried in a process of their own, since a broken native library can end it."""
    if piece.program:
        return "" if shutil.which(piece.program) else f"no {piece.program} on PATH"
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"import {piece.modules}"], capture_output=True, text=True
    )
    return (done.stderr.strip().splitlines() or ["its import crashed"])[-1] if done.returncode else ""


def run(arguments: Namespace) -> int:
    from quad_control.core.files import shipped
    from quad_control.stack import registry

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        troubles = dict(zip(PIECES, pool.map(_trouble, PIECES), strict=True))
    files = Piece("config and worlds", "everything", "install the package again", essential=True)
    troubles[files] = "" if shipped("config").is_dir() else f"no folder {shipped('config')}"
    lines = [f"Python {sys.version.split()[0]} at {sys.executable}"]
    for piece, trouble in troubles.items():
        lines.append(f"{'missing' if trouble else 'ok':<9}{piece.name}, for {piece.needed_for}")
        lines += [f"         {trouble}", f"         cure: {piece.cure}"] * bool(trouble)
    stacks = [str(address) for address in registry.running()]
    lines.append(f"discovery: {registry.discovery_range()}; running stacks: {', '.join(stacks) or 'none'}")
    can_fly = not any(trouble for piece, trouble in troubles.items() if piece.essential)
    missing = {
        piece.name: {"why": trouble, "needed_for": piece.needed_for, "cure": piece.cure}
        for piece, trouble in troubles.items()
        if trouble
    }
    show(arguments, {"can_fly": can_fly, "missing": missing, "stacks": stacks}, "\n".join(lines))
    return 0 if can_fly else 1
