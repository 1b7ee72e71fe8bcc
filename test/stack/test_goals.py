"""Goals and paths from other people's planners, through the real nodes."""

import math

from flying import probe, running


def pose(x, y, frame=""):
    from geometry_msgs.msg import PoseStamped

    message = PoseStamped()
    message.header.frame_id, message.pose.position.x, message.pose.position.y = frame, float(x), float(y)
    return message


def test_a_planner_may_flood_the_mission_with_any_qos_but_not_from_another_frame(tmp_path):
    from nav_msgs.msg import Path
    from rclpy.qos import qos_profile_sensor_data

    with running(tmp_path / "out", "--plant", "builtin", "--speed", 2, task="start") as stack:
        with probe(stack) as remote:

            def until(condition, action):
                assert remote.wait(lambda: condition() or remote.status.reason, 90, action), stack.stderr
                assert not remote.status.reason

            def said(words):
                return lambda: any(words in notice.text for notice in remote.notices)

            def at(x, y):
                return lambda: math.dist(remote.status.pose[:2], (x, y)) < 0.05

            stack.quad("takeoff")
            goals = remote.ros.create_publisher(type(pose(0, 0)), "goal_pose", qos_profile_sensor_data)
            until(at(2, 0), lambda: [goals.publish(pose(2, 0)) for _ in range(50)])
            assert sum("goal accepted" in notice.text for notice in remote.notices) < 10

            foreign = Path(poses=[pose(0, 0, "map"), pose(1, 1, "map")])
            until(said("its frame is 'map'"), lambda: remote.send("path", foreign))

            corners = Path(poses=[pose(2 + n % 2, 1 + n / 200) for n in range(900)])
            remote.send("path", corners)
            until(said("900 points"), lambda: None)

            bend = Path(poses=[pose(4, -1), pose(4, -2), pose(3, -2)])
            until(at(3, -2), lambda: remote.send("path", bend))
        stack.interrupt()
        assert stack.finish()["outcome"] == "completed"
