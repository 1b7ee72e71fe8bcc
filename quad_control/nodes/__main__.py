"""`python -m quad_control.nodes NAME`, and `ros2 run quad_control NAME`."""

import ctypes
import os
import signal
import sys
from importlib import import_module

from quad_control.core import output
from quad_control.core.errors import InputError
from quad_control.nodes import signals

PR_SET_PDEATHSIG = 1
LAST_EXIT = 20  # s


def main(name: str) -> int:
    signals.install()  # before the slow imports, so that an early Ctrl-C gives no traceback
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.environ.get("QUAD_PARENT", str(os.getppid())) != str(os.getppid()):
        return 1
    output.never_block()

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from quad_control.nodes.node import StackNode
    from quad_control.stack.registry import discovery_range

    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = (
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] if "QUAD_PARENT" in os.environ else discovery_range()
    )
    module = import_module(f"quad_control.nodes.{name}")
    # rclpy's own handlers would shut the context down before a drone could be landed.
    # Its log files would put the disk in the loop.
    rclpy.init(
        args=[*sys.argv, "--ros-args", "--disable-external-lib-logs"],
        signal_handler_options=SignalHandlerOptions.NO,
    )
    node, status = None, 0
    try:
        module.run(node := StackNode(name))
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        status = 2
    finally:
        signal.alarm(LAST_EXIT)  # its default action ends even a process that hangs in a library's clean-up
        if node:
            node.ros.destroy_node()
        rclpy.shutdown()
    if "gz.sim8" in sys.modules:
        output.flush()
        os._exit(status)  # Gazebo's server can deadlock as it is destroyed
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
