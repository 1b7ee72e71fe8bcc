"""The `pid` node."""

from quad_control.nodes.controller import ControllerNode
from quad_control.nodes.node import StackNode


def run(node: StackNode) -> None:
    ControllerNode(node).run()
