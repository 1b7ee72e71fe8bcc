"""The `plant` node: a simulator, or the bridge to a drone. Each kind imports only what it needs."""

from quad_control.nodes.node import StackNode


def run(node: StackNode) -> None:
    if node.session.lockstep:
        from quad_control.nodes.simulated import SimulatedPlant

        SimulatedPlant(node).run()
    elif node.session.plant == "emulator":
        from quad_control.nodes.emulated import run_emulated

        run_emulated(node)
    else:
        from quad_control.nodes.bridge import Bridge

        Bridge(node, node.session.ip, node.settings.at_port, node.settings.navdata_port).fly()
