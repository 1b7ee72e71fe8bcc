"""The `custom` node: the user's own class, flown as our controllers are."""

from quad_control.control.custom import load_controller
from quad_control.control.live import LiveController
from quad_control.nodes.learner_pupil import PupilNode
from quad_control.nodes.node import StackNode


class CustomNode(PupilNode):
    def make_controller(self) -> LiveController:
        session = self.node.session
        law = load_controller(session.controller_class).law(session.known_vehicle)
        return LiveController(self.gains(), lambda _: law)


def run(node: StackNode) -> None:
    CustomNode(node).run()
