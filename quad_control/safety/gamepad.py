"""A gamepad, laid out as ROS's `joy` node reports an Xbox controller."""

from collections.abc import Sequence
from typing import NamedTuple

from quad_control.core.vectors import Vec4

FORWARD, LEFT, CLIMB, TURN = 4, 3, 1, 0  # axes: the right stick tilts, the left one climbs and turns
TAKEOFF, LAND, HAND_BACK, CUT = 0, 1, 3, (4, 5)  # buttons: A, B, Y, and both bumpers
DEAD_ZONE = 0.15


class Gesture(NamedTuple):
    sticks: Vec4 | None  # None while the pilot leaves them alone
    takeoff: bool
    land: bool
    hand_back: bool
    cut_motors: bool


class Gamepad:
    """A button counts when it goes down, so one that is held as the pad connects does nothing."""

    def __init__(self) -> None:
        self._held: set[int] | None = None
        self._steering = False

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> Gesture:
        held = {index for index, down in enumerate(buttons) if down}
        pressed = held - (held if self._held is None else self._held)
        self._held = held
        x, y, z, yaw = (
            _deflection(axes[axis]) if len(axes) > FORWARD else 0.0 for axis in (FORWARD, LEFT, CLIMB, TURN)
        )
        was_steering, self._steering = self._steering, any((x, y, z, yaw))
        cut = held.issuperset(CUT) and not pressed.isdisjoint(CUT)
        sticks = (x, y, z, yaw) if self._steering or was_steering else None
        return Gesture(sticks, TAKEOFF in pressed, LAND in pressed, HAND_BACK in pressed, cut)


def _deflection(axis: float) -> float:
    beyond = abs(axis) - DEAD_ZONE
    return float(beyond / (1.0 - DEAD_ZONE) * (1 if axis > 0 else -1)) if beyond > 0 else 0.0
