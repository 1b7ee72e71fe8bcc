"""What a person asks of a plant: the gamepad, teleop, and ardrone_autonomy's topics and services."""

from collections.abc import Callable
from typing import Any, Protocol

from geometry_msgs.msg import Twist
from sensor_msgs.msg import Joy
from std_msgs.msg import Empty
from std_srvs.srv import Empty as EmptyService
from std_srvs.srv import Trigger

from quad_control.nodes.node import StackNode
from quad_control.safety.gamepad import Gamepad
from quad_control.safety.status import State
from quad_control.safety.supervisor import Supervisor
from quad_control.stack.session import DRONES
from quad_control.trajectory.blocks import twist_of


class Plant(Protocol):
    """A refusal is returned in words."""

    node: StackNode
    supervisor: Supervisor

    def seconds(self) -> float: ...
    def ask_takeoff(self) -> None: ...
    def land(self) -> None: ...
    def cut_motors(self) -> str | None: ...
    def clear_emergency(self) -> str | None: ...
    def flat_trim(self) -> str | None: ...


class Pilot:
    def __init__(self, plant: Plant) -> None:
        self._plant, node = plant, plant.node
        self._gamepad = Gamepad(node.settings.safety.gamepad)
        wakes = not node.session.lockstep
        node.wiring.listen("teleop/cmd_vel", Twist, self._on_twist, wakes=wakes)
        node.wiring.listen("joy", Joy, self._on_joy, wakes=wakes)
        self._topic("teleop/release", plant.supervisor.hand_back)
        self._topic("ardrone/takeoff", plant.ask_takeoff)
        self._topic("ardrone/land", plant.land)
        self._topic("ardrone/reset", self._toggle_emergency)
        self._service("ardrone/cut_motors", plant.cut_motors)
        self._service("ardrone/clear_emergency", plant.clear_emergency)
        self._service("ardrone/flat_trim", self._flat_trim)
        node.ros.create_service(EmptyService, "ardrone/flattrim", self._on_flat_trim)

    def _topic(self, name: str, action: Callable[[], None]) -> None:
        self._plant.node.wiring.listen(name, Empty, lambda _: action())

    def _service(self, name: str, action: Callable[[], str | None]) -> None:
        def answer(_: Any, reply: Any) -> Any:
            refusal = action()
            reply.success, reply.message = refusal is None, refusal or ""
            return reply

        self._plant.node.ros.create_service(Trigger, name, answer)

    def _on_twist(self, twist: Twist) -> None:
        self._plant.supervisor.pilot(self._plant.seconds(), twist_of(twist))

    def _on_joy(self, joy: Joy) -> None:
        plant, gesture = self._plant, self._gamepad.read(joy.axes, joy.buttons)
        if gesture.sticks:
            plant.supervisor.pilot(plant.seconds(), gesture.sticks)
        if gesture.takeoff:
            plant.ask_takeoff()
        if gesture.land:
            plant.land()
        if gesture.hand_back:
            plant.supervisor.hand_back()
        if gesture.cut_motors and (refusal := plant.cut_motors()):
            plant.node.say(refusal)
        if problem := self._gamepad.problem:
            plant.node.say(f"the gamepad cannot take off, or steer fully: {problem}", every=60.0)

    def _toggle_emergency(self) -> None:
        """ardrone_autonomy's `reset`: it cuts the motors, or clears an emergency."""
        plant = self._plant
        toggle = plant.clear_emergency if plant.supervisor.state is State.EMERGENCY else plant.cut_motors
        if refusal := toggle():
            plant.node.say(refusal)

    def _flat_trim(self) -> str | None:
        if (plant := self._plant.node.session.plant) not in DRONES:
            return f"the {plant} plant has no flat trim"
        return self._plant.flat_trim()

    def _on_flat_trim(self, _: Any, reply: Any) -> Any:
        if refusal := self._plant.flat_trim():
            self._plant.node.say(f"no flat trim: {refusal}")
        return reply
