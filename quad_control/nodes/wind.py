"""The `wind` node: it sends the wind ahead of time, for a simulated plant."""

from trajectory_msgs.msg import JointTrajectory

from quad_control.core.timing import STATUS_NS
from quad_control.nodes.messages import wind_message
from quad_control.nodes.node import Follower, StackNode
from quad_control.nodes.wiring import LATCHED
from quad_control.safety.status import Status
from quad_control.wind.source import WindSource

HORIZON = 4 * STATUS_NS


class WindNode:
    def __init__(self, node: StackNode) -> None:
        self._node, self._episode = node, -1
        self._air = node.wiring.publisher("wind", JointTrajectory, ["plant", "recorder"], LATCHED)
        self._rates = node.wiring.publisher("disturbance", JointTrajectory, ["plant", "recorder"], LATCHED)
        self._source = WindSource(node.settings, node.session.seed, 0)
        node.on_change = lambda *_: self._source.change(node.settings)

    def on_status(self, status: Status) -> None:
        node = self._node
        if status.episode != self._episode:
            self._episode, self._source = (
                status.episode,
                WindSource(node.settings, node.session.seed, status.episode),
            )
        while self._source.sent_until <= status.stamp + HORIZON:
            node.now = self._source.sent_until  # a change takes effect, and is logged, at the next block
            node.run_events(node.now, status.episode)
            air, rates = self._source.next_blocks()
            self._air.publish(wind_message(air, ["x", "y", "z"], node.odom_frame))
            self._rates.publish(wind_message(rates, ["roll", "pitch", "z"], node.odom_frame))
        node.now = self._source.sent_until


def run(node: StackNode) -> None:
    follower = Follower(node, WindNode(node).on_status)
    follower.run()
    follower.part()
