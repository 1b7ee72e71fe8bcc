"""The controller that is being taught: ours, or the user's own class."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quad_control.control.custom import OwnController
from quad_control.control.laws import law_of
from quad_control.control.live import LiveController
from quad_control.core.files import write_atomic
from quad_control.core.parameter_files import parameters_text
from quad_control.core.parameters import Value, describe, updated, values
from quad_control.learning.policy_file import POLICY, believed_airframe, default_backstepping_settings
from quad_control.rollout.batch import Flight, Reference, Results, fly
from quad_control.rollout.plain import fly_plain
from quad_control.vehicle.airframe import Airframe, Vehicle


class Pupil(NamedTuple):
    vehicle: Vehicle  # as its file has it
    flown: Any  # the gains that it flies with
    own: OwnController | None = None

    @property
    def believed(self) -> Vehicle:
        if self.own:
            return self.vehicle
        return self.vehicle._replace(airframe=believed_airframe(self.vehicle, self.flown))

    def default(self, airframe: Airframe) -> Any:
        return (
            self.flown
            if self.own
            else default_backstepping_settings(self.vehicle._replace(airframe=airframe)).gains
        )

    def controller(self, gains: Any) -> LiveController:
        own = self.own
        return LiveController(gains, (lambda _: own.law(self.vehicle)) if own else law_of)

    def fly(self, flights: Sequence[Flight], reference: Reference, vary: Mapping[str, np.ndarray]) -> Results:
        if not self.own:
            return fly(flights, reference, vary=vary)
        candidates = [
            updated(self.flown, dict(zip(vary, row, strict=True))) for row in zip(*vary.values(), strict=True)
        ]
        every = [flight._replace(gains=gains) for gains in candidates for flight in flights]
        return fly_plain(self.own, self.vehicle, every, reference)

    def parameters(self, gains: Any, learned_for: str) -> dict[str, Value]:
        """The label leads, so that a node which refuses it can refuse the rest. Stick scales are left out."""
        table = describe(gains.__class__)
        label: dict[str, Value] = {} if self.own else {"learned_for": learned_for}
        return label | {name: value for name, value in values(gains).items() if not table[name].spec.fixed}

    def write(self, folder: Path, gains: Any, learned_for: str, name: str = POLICY) -> str:
        node = "custom" if self.own else "backstepping"
        write_atomic(folder / name, parameters_text({node: self.parameters(gains, learned_for)}))
        return str(folder / name)
