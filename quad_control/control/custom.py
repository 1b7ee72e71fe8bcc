"""The user's own controller: a class with `update(state, reference, dt)`. See examples/own_controller.py."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from quad_control.control.laws import Law
from quad_control.core.errors import InputError, unknown
from quad_control.core.own_class import load_class
from quad_control.core.parameters import Spec
from quad_control.core.vectors import Vec4
from quad_control.trajectory.knots import Setpoint
from quad_control.vehicle.airframe import Vehicle
from quad_control.vehicle.body import Body

OUTPUTS = ("cmd_wrench", "cmd_vel")


class OwnController(NamedTuple):
    name: str  # FILE.py:CLASS, with the file's whole path
    wrench: bool
    gains: Any  # a parameter table of the class's public floats, at their defaults
    kind: type

    def law(self, vehicle: Vehicle) -> Law:
        """Each hand-over makes a new instance, which is the law's state."""

        def start(gains: Any, sensed: Body, now: Setpoint, applied: Vec4) -> Any:
            instance = self.kind()
            vars(instance).update(gains._asdict())
            if hasattr(instance, "start"):
                instance.start(vehicle)
            return instance, gains

        def step(
            gains: Any, state: Any, sensed: Body, now: Setpoint, ahead: Setpoint, dt: float, grounded: bool
        ) -> tuple[Vec4, Any]:
            instance, known = state
            if gains is not known:
                vars(instance).update(gains._asdict())
            a, b, c, d = map(float, instance.update(sensed, now, dt))
            return (a, b, c, d), (instance, gains)

        return Law(self.name, self.wrench, start, step, lambda _: 0.0, lambda _: ((0.0,) * 3,) * 2)


def is_own(controller: str) -> bool:
    return ".py" in controller


@cache
def load_controller(name: str) -> OwnController:
    kind = load_class(name, ["update"])
    output = getattr(kind, "output", OUTPUTS[0])
    if output not in OUTPUTS:
        raise InputError(f"{name}: {unknown('output', str(output), OUTPUTS)}")
    numbers = {key: getattr(kind, key) for key in dir(kind) if key.islower() and not key.startswith("_")}
    numbers = {key: value for key, value in numbers.items() if isinstance(value, float)}
    define: Any = NamedTuple
    table = define("Gains", [(key, Annotated[float, Spec(f"{kind.__name__}.{key}")]) for key in numbers])
    file, _, member = name.rpartition(":")
    return OwnController(
        f"{Path(file).expanduser().absolute()}:{member}", output == "cmd_wrench", table(**numbers), kind
    )
