"""What every node knows of the stack that it is part of: its `stack.` parameters."""

from functools import cache
from typing import Annotated, NamedTuple

from quad_control.core.parameters import Spec
from quad_control.mission.mission import Manner
from quad_control.trajectory.envelope import reference_limits
from quad_control.trajectory.limits import Limits
from quad_control.trajectory.route import CLEARANCE
from quad_control.vehicle.airframe import Sticks, Vehicle
from quad_control.vehicle.file import load_vehicle

SIMULATORS, DRONES = ("gazebo", "builtin"), ("ardrone", "emulator")
PLANTS = (*SIMULATORS, *DRONES, "external")
CONTROLLERS = ("backstepping", "pid", "none", "custom")
TASKS = ("fly", "start", "tune", "learn")
NODES = ("mission", "pid", "backstepping", "custom", "learner", "wind", "plant", "recorder")
PREFIX = "stack."
SONAR_CLEARANCE = 0.5  # m: the AR.Drone's sonar is blind under 0.3 m, and the rest is for tracking errors


class Session(NamedTuple):
    task: Annotated[str, Spec("What the stack was started for", choices=TASKS)] = "fly"
    plant: Annotated[str, Spec("What flies", choices=PLANTS)] = "builtin"
    controller: Annotated[str, Spec("What steers", choices=CONTROLLERS)] = "backstepping"
    controller_class: Annotated[str, Spec("FILE.py:CLASS of the custom controller")] = ""
    wrench: Annotated[bool, Spec("The controller commands thrust and torques, not cmd_vel")] = True
    vehicle: Annotated[str, Spec("The vehicle's name or file")] = "ardrone2"
    cmd_vel: Sticks = Sticks()
    reference_limits: Annotated[
        tuple[float, ...],
        Spec("What a reference may ask, as in trajectory.Limits; zeros for the vehicle file's", length=8),
    ] = (0.0,) * 8
    seed: Annotated[int, Spec("Seed of the wind and the noise", "", 0, 2**31 - 1)] = 0
    speed: Annotated[float, Spec("Times real time; 0 for as fast as it goes", "", 0, 1000)] = 1.0
    repeat: Annotated[bool, Spec("Fly until stopped")] = False
    gui: Annotated[bool, Spec("Let Gazebo's window attach")] = False
    ip: Annotated[str, Spec("The drone's address")] = ""
    out: Annotated[str, Spec("The folder for the log and the report; empty for a new one in flights/")] = ""
    command_line: Annotated[str, Spec("How it was started")] = ""

    @property
    def lockstep(self) -> bool:
        return self.plant in SIMULATORS

    @property
    def host(self) -> str:
        """The node that runs the safety code and publishes `status`."""
        return "mission" if self.plant == "external" else "plant"

    def role(self, node: str) -> str:
        """What an outcome calls that node."""
        return "controller" if node == self.controller else node

    @property
    def nodes(self) -> tuple[str, ...]:
        present = {"mission", "recorder", self.host, self.controller}
        if self.plant in (*SIMULATORS, "emulator"):
            present.add("wind")
        if self.task == "learn":
            present.add("learner")
        return tuple(name for name in NODES if name in present)

    @property
    def limits(self) -> Limits:
        return (
            Limits(*self.reference_limits)
            if any(self.reference_limits)
            else reference_limits(self.known_vehicle)
        )

    @property
    def lowest_height(self) -> float:
        """The lowest safe height above the ground, in m. Only take-off and landing go under it."""
        # An external vehicle that takes cmd_vel may well be an AR.Drone behind another driver.
        has_sonar = self.plant in DRONES or (self.plant == "external" and not self.wrench)
        return SONAR_CLEARANCE if has_sonar else CLEARANCE

    @property
    def manner(self) -> Manner:
        return Manner(
            self.task != "start",
            self.repeat,
            own_hover=self.plant in DRONES,
            survives_crashes=self.task == "learn",
            lowest_height=self.lowest_height,
        )

    @property
    def known_vehicle(self) -> Vehicle:
        """The vehicle as its file describes it and as it is commanded: all that a controller may know."""
        return _load(self.vehicle)._replace(cmd_vel=self.cmd_vel, takes_wrench=self.wrench)


_load = cache(load_vehicle)
