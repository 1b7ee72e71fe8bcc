"""The `plant` node: a simulator, or the bridge to a drone."""

from quad_control.nodes.node import StackNode


def run(node: StackNode) -> None:
    if node.session.lockstep:
        from quad_control.nodes.simulated import SimulatedPlant

        SimulatedPlant(node).run()
    else:
        from quad_control.nodes.bridge import run_bridge

        run_bridge(node)
