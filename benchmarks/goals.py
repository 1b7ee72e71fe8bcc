"""Goals and paths sent again and again, against sending them once, through the nodes in real time.

./run python benchmarks/goals.py [PLANT]

The time is from the first message until the vehicle is within 10 cm of the last point, by the plant's
statuses, which come at 10 Hz. The delay is the longest from a status to the mission's answer to it.
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage

from quad_control.logs.records import record_of
from quad_control.mission.mission import Progress
from quad_control.nodes.messages import fill_xyz
from quad_control.safety.status import Status

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from flying import probe, running
from mission.planners import PATHS, again, from_here, jittering, level, once

SHIFT = np.array([-2.0, -1.5, 0.0, 0.0])  # so that all of it fits inside a small fence
GOAL, ARC, CORNER = level([4], [3]) + SHIFT, PATHS["arc"] + SHIFT, PATHS["dense corner"] + SHIFT
ZIGZAG = level(np.arange(900) % 2, np.arange(900) / 300) + SHIFT
CASES = [  # a name, the points, the planner and its rate
    ("goal, once", GOAL, once, 10),
    ("goal, 200 Hz", GOAL, again, 200),
    ("goal with 5 mm of noise, 200 Hz", GOAL, jittering, 200),
    ("arc, once", ARC, once, 10),
    ("arc, 10 Hz", ARC, again, 10),
    ("arc from the vehicle's position, 10 Hz", ARC, from_here, 10),
    ("corner, once", CORNER, once, 10),
    ("corner with 5 mm of noise, 10 Hz", CORNER, jittering, 10),
    ("corner from the vehicle's position, 10 Hz", CORNER, from_here, 10),
]


def send(remote, points):
    poses = [PoseStamped() for _ in points]
    for pose, point in zip(poses, points, strict=True):
        fill_xyz(pose.pose.position, [float(value) for value in point])
    remote.send(*(("path", PathMessage(poses=poses)) if len(poses) > 1 else ("goal_pose", poses[0])))


def fly(remote, end, planner, rate, patience=30.0):
    """Seconds until it has arrived; infinite if it has not within `patience`."""
    began, due = remote.status.stamp, time.monotonic()
    while math.dist(remote.status.pose[:3], end[:3]) > 0.1:
        if remote.status.reason:
            raise SystemExit(f"the flight ended: {remote.status.reason}")
        if remote.status.stamp - began > patience * 1e9:
            return math.inf
        if time.monotonic() >= due:
            due += 1 / rate
            if (points := planner(remote.status.pose)) is not None:
                send(remote, points)
        rclpy.spin_once(remote.ros, timeout_sec=max(due - time.monotonic(), 0.0))
    return (remote.status.stamp - began) / 1e9


def watch_delays(remote):
    heard, delays = {}, []

    def on_status(message):
        heard.setdefault(record_of(Status, message).stamp, time.monotonic())

    def on_progress(message):
        now = time.monotonic()
        delays.append(now - heard.get(record_of(Progress, message).stamp, now))

    remote.ros.create_subscription(DiagnosticArray, "status", on_status, 10)
    remote.ros.create_subscription(DiagnosticArray, "mission/status", on_progress, 10)
    return delays


def main(folder, plant="builtin"):
    with running(Path(folder, "out"), "--plant", plant, task="start") as stack, probe(stack) as remote:
        stack.quad("takeoff")
        delays = watch_delays(remote)
        start = level([0], [0]) + SHIFT
        remote.send("path", PathMessage())  # so that no case waits for DDS to match the topic

        def prepare():
            fly(remote, start[0], again(start), 2)
            remote.wait(lambda: False, 3.0)
            delays.clear()

        for name, points, planner, rate in CASES:
            prepare()
            seconds = fly(remote, points[-1], planner(points), rate)
            print(f"{name:44}{seconds:5.1f} s   delay {max(delays) * 1e3:3.0f} ms", flush=True)
        prepare()
        began = time.monotonic()
        send(remote, ZIGZAG)
        remote.wait(lambda: any("900 points" in notice.text for notice in remote.notices), 60.0)
        seconds = time.monotonic() - began
        print(f"{'900 corners, until accepted':44}{seconds:5.1f} s   delay {max(delays) * 1e3:3.0f} ms")
        print(f"{sum(notice.text.startswith('goal') for notice in remote.notices)} notices in all")
        stack.interrupt()
        print(stack.finish()["outcome"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, *sys.argv[1:])
