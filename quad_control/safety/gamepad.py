"""A gamepad on `joy`: which axis and button does what, and which of them can be trusted.

`joy_node` passes on the order of the pad's driver, so what is a stick on one pad is a trigger on another.
A trigger rests at +1, which would be full stick for ever.
"""

import time
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from quad_control.core.errors import InputError
from quad_control.core.parameters import Spec
from quad_control.core.vectors import Vec4

DEAD_ZONE = 0.15
SETTLED = 0.5  # s in the dead zone; a trigger that is pulled passes through it faster
JUMP = 0.6  # a stick's first step from the centre is smaller, and a trigger's first report is larger
AS_LAYOUT = -1

AXES = ("forward", "left", "climb", "turn")  # the right stick tilts, the left one climbs and turns
BUTTONS = ("takeoff", "land", "hand_back", "cut_left", "cut_right")  # A, B, Y, and the two bumpers
# From the README of ROS's joy package: a wired Xbox pad in joy_node, and any pad in game_controller_node.
LAYOUTS = {"joy": ((4, 3, 1, 0), (0, 1, 3, 4, 5)), "game_controller": ((3, 2, 1, 0), (0, 1, 3, 9, 10))}
XBOX_TRIGGERS = (2, 5)  # axes, in the layout `joy`
GAME_CONTROLLER_SHAPE = (6, 21)  # how many axes and buttons game_controller_node sends


def _index(what: str) -> Spec:
    return Spec(f"{what}; -1 for the layout's", "", AS_LAYOUT, 63, fixed=True)


class GamepadSettings(NamedTuple):
    layout: Annotated[
        str, Spec("As joy_node or game_controller_node numbers it", choices=tuple(LAYOUTS), fixed=True)
    ] = "joy"
    forward_axis: Annotated[int, _index("The axis that tilts forward")] = AS_LAYOUT
    left_axis: Annotated[int, _index("The axis that tilts to the left")] = AS_LAYOUT
    climb_axis: Annotated[int, _index("The axis that climbs")] = AS_LAYOUT
    turn_axis: Annotated[int, _index("The axis that turns to the left")] = AS_LAYOUT
    invert_forward: Annotated[bool, Spec("Its axis is positive backward", fixed=True)] = False
    invert_left: Annotated[bool, Spec("Its axis is positive to the right", fixed=True)] = False
    invert_climb: Annotated[bool, Spec("Its axis is positive downward", fixed=True)] = False
    invert_turn: Annotated[bool, Spec("Its axis is positive clockwise", fixed=True)] = False
    takeoff_button: Annotated[int, _index("The button that takes off")] = AS_LAYOUT
    land_button: Annotated[int, _index("The button that lands")] = AS_LAYOUT
    hand_back_button: Annotated[int, _index("The button that hands back")] = AS_LAYOUT
    cut_left_button: Annotated[int, _index("One of the two buttons that cut the motors")] = AS_LAYOUT
    cut_right_button: Annotated[int, _index("The other one")] = AS_LAYOUT

    def indices(self) -> tuple[dict[str, int], dict[str, int]]:
        """The axes and the buttons, by name. One that is given two jobs is an InputError."""
        axes, buttons = LAYOUTS[self.layout]
        return self._chosen("axis", AXES, axes), self._chosen("button", BUTTONS, buttons)

    def _chosen(self, kind: str, names: Sequence[str], usual: Sequence[int]) -> dict[str, int]:
        jobs: dict[int, str] = {}
        for name, index in zip(names, usual, strict=True):
            given = getattr(self, f"{name}_{kind}")
            index = index if given == AS_LAYOUT else given
            if index in jobs:
                raise InputError(
                    f"gamepad.{jobs[index]}_{kind} and gamepad.{name}_{kind} are both {kind} {index}"
                )
            jobs[index] = name
        return {name: index for index, name in jobs.items()}


class Gesture(NamedTuple):
    sticks: Vec4 | None  # None while the pilot leaves them alone
    takeoff: bool
    land: bool
    hand_back: bool
    cut_motors: bool


class Axis:
    """It counts once it has been seen at rest in the centre."""

    def __init__(self, first: float) -> None:
        self.counts = abs(first) <= DEAD_ZONE
        self._reported = first != 0.0  # some drivers give exactly 0 for a trigger until it first moves
        self._centred_at: float | None = None

    def read(self, value: float, now: float, known_stick: bool) -> float:
        if value != 0.0 and not self._reported:
            self._reported, self.counts = True, known_stick or value < JUMP
        if self._centred_at is not None and now - self._centred_at >= SETTLED:
            self.counts = True
        if not abs(value) <= DEAD_ZONE:
            self._centred_at = None
        elif self._centred_at is None and self._reported:
            self._centred_at = now
        return _deflection(value) if self.counts else 0.0


class Gamepad:
    """A button counts when it goes down, so one that is held as the pad connects does nothing.

    `problem` says why the pad cannot steer fully, if so. It then does not take off either.
    """

    def __init__(
        self, settings: GamepadSettings | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._clock = settings or GamepadSettings(), clock
        self._axis_of, self._button_of = self._settings.indices()
        self._shape: tuple[int, int] | None = None
        self._axes: dict[str, Axis] = {}
        self._held: set[str] = set()
        self._steering = False
        self.problem = ""

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> Gesture:
        held = {name for name, index in self._button_of.items() if index < len(buttons) and buttons[index]}
        if (len(axes), len(buttons)) != self._shape:  # the first message, or another pad
            self._shape, self._held = (len(axes), len(buttons)), held
            self._axes = {name: Axis(axes[at]) for name, at in self._axis_of.items() if at < len(axes)}
        pressed, self._held = held - self._held, held
        sticks = self._sticks(axes)
        was_steering, self._steering = self._steering, any(sticks)
        both = {"cut_left", "cut_right"}
        return Gesture(
            sticks if self._steering or was_steering else None,
            takeoff="takeoff" in pressed and not self.problem,
            land="land" in pressed,
            hand_back="hand_back" in pressed,
            cut_motors=held >= both and bool(pressed & both),
        )

    def _sticks(self, axes: Sequence[float]) -> Vec4:
        standard = self._shape == GAME_CONTROLLER_SHAPE
        wired_xbox = tuple(self._axis_of.values()) == LAYOUTS["joy"][0]
        if standard and wired_xbox:
            self.problem = "it is numbered as game_controller_node does: set gamepad.layout=game_controller"
            return (0.0, 0.0, 0.0, 0.0)
        known = standard or (wired_xbox and all(at < len(axes) and axes[at] > JUMP for at in XBOX_TRIGGERS))
        shares, now = dict.fromkeys(AXES, 0.0), self._clock()
        for name, axis in self._axes.items():
            if share := axis.read(axes[self._axis_of[name]], now, known):
                shares[name] = -share if getattr(self._settings, f"invert_{name}") else share
        self.problem = "; ".join(
            f"axis {self._axis_of[name]} ({name}) has not been seen centred: "
            f"let go of it, or set gamepad.{name}_axis"
            for name, axis in self._axes.items()
            if not axis.counts
        )
        return (shares["forward"], shares["left"], shares["climb"], shares["turn"])


def _deflection(axis: float) -> float:
    beyond = abs(axis) - DEAD_ZONE
    return float(beyond / (1.0 - DEAD_ZONE) * (1 if axis > 0 else -1)) if beyond > 0 else 0.0
