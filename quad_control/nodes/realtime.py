"""The loop of a plant that does not wait for anyone."""

import time

from std_msgs.msg import Header

from quad_control.core.timing import SECOND, STATUS_NS, TICK
from quad_control.nodes.node import Patience, StackNode, silence
from quad_control.nodes.warden import Warden
from quad_control.safety.status import State
from quad_control.safety.supervisor import Supervisor
from quad_control.safety.timing import LoopTiming
from quad_control.vehicle.orders import Order


class RealTimePlant(Warden):
    def __init__(self, node: StackNode, supervisor: Supervisor) -> None:
        super().__init__(node, supervisor)
        self.loop_timing = LoopTiming()
        self._silence: dict[str, Patience] = {}
        self._reported = 0.0

    def stamp(self) -> int:
        raise NotImplementedError

    def apply(self, order: Order) -> None:
        raise NotImplementedError

    def seconds(self) -> float:
        return time.monotonic()

    def timing(self) -> str:
        return self.loop_timing.verdict()

    def _on_heartbeat(self, beat: Header) -> None:
        super()._on_heartbeat(beat)
        self._silence[beat.frame_id.partition(" ")[0]] = Patience()

    def run(self) -> None:
        node = self.node
        self._silence = {name: Patience() for name in self.others}
        while not self.status.ended:
            node.wiring.spin(TICK)
            node.now = self.stamp()
            self.episode = self.episode or node.now
            node.run_events(node.now, self.episode)
            for stamp in list(self.progress):
                self.obey(self.progress.pop(stamp))
            for name in self.others:
                if self._silence[name].over(silence()) and name not in self.lost:
                    self.lose(name)
            self.observe()
            self.loop_timing.turn(time.monotonic(), self.supervisor.state is State.FLYING)
            self.apply(self.supervisor.decide())
            # By the steady clock when stamps stand still, and by stamps when they run faster.
            if (
                node.now - self.status.stamp >= STATUS_NS
                or (time.monotonic() - self._reported) * SECOND >= STATUS_NS
            ):
                self._reported = time.monotonic()
                self.publish_status()
        self.part()
