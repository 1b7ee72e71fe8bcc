"""The `plant` node's parameters, for each kind of plant."""

from typing import Annotated, NamedTuple

from quad_control.ardrone import at, navdata
from quad_control.ardrone.emulator.settings import EmulatorSettings
from quad_control.ardrone.estimator import EstimatorSettings
from quad_control.ardrone.limits import Limits
from quad_control.core.parameters import INLINE, Spec
from quad_control.safety.supervisor import Safety
from quad_control.vehicle.airframe import Airframe, Sticks, Vehicle

INDOORS = Safety(fence_radius=3.0, ceiling=2.5)


class SimulatorSettings(NamedTuple):
    """The scales of cmd_vel have the drone's names and units, so that one file serves every plant."""

    airframe: Annotated[Airframe, INLINE]
    euler_angle_max: Annotated[float, Spec("Tilt at full stick", "rad", 0.02, 0.52, fixed=True)]
    control_vz_max: Annotated[float, Spec("Climb rate at full stick", "mm/s", 200, 10_000, fixed=True)]
    control_yaw: Annotated[float, Spec("Turn rate at full stick", "rad/s", 0.1, 10, fixed=True)]
    max_speed: Annotated[float, Spec("Speed at full stick in velocity mode", "m/s", 0.1, 20, fixed=True)]
    cmd_vel_mode: Annotated[
        str, Spec("What x and y of cmd_vel are shares of", choices=("tilt", "velocity"), fixed=True)
    ]
    safety: Annotated[Safety, INLINE] = Safety()
    start_height: Annotated[
        float, Spec("Above 0, each episode starts in a hover at this height", "m", 0, 500)
    ] = 0.0

    @classmethod
    def of(cls, vehicle: Vehicle) -> "SimulatorSettings":
        tilt, climb, yaw_rate, speed, by_velocity = vehicle.cmd_vel
        return cls(
            vehicle.airframe, tilt, 1000 * climb, yaw_rate, speed, "velocity" if by_velocity else "tilt"
        )

    @property
    def sticks(self) -> Sticks:
        return Sticks(
            self.euler_angle_max,
            self.control_vz_max / 1000,
            self.control_yaw,
            self.max_speed,
            self.cmd_vel_mode == "velocity",
        )


class BridgeSettings(NamedTuple):
    safety: Annotated[Safety, INLINE] = INDOORS
    limits: Annotated[Limits, INLINE] = Limits()
    estimator: Annotated[EstimatorSettings, INLINE] = EstimatorSettings()
    cmd_vel_mode: Annotated[
        str, Spec("What x and y of cmd_vel are shares of", choices=("tilt", "velocity"), fixed=True)
    ] = "tilt"
    max_speed: Annotated[float, Spec("Speed at full stick in velocity mode", "m/s", 0.1, 5, fixed=True)] = 1.0
    land_battery: Annotated[
        float, Spec("It lands at this charge, and takes off only 5 points above it", "%", 0, 95)
    ] = 20.0
    require_pose: Annotated[bool, Spec("Do not take off without external_pose")] = False
    at_port: Annotated[int, Spec("The drone's command port", "", 1, 65535, fixed=True)] = at.PORT
    navdata_port: Annotated[int, Spec("The drone's navdata port", "", 1, 65535, fixed=True)] = navdata.PORT

    @property
    def sticks(self) -> Sticks:
        limits = self.limits
        return Sticks(
            limits.euler_angle_max,
            limits.control_vz_max / 1000,
            limits.control_yaw,
            self.max_speed,
            self.cmd_vel_mode == "velocity",
        )


class EmulatedSettings(NamedTuple):
    airframe: Annotated[Airframe, INLINE]
    bridge: Annotated[BridgeSettings, INLINE] = BridgeSettings()
    emulator: EmulatorSettings = EmulatorSettings()
    mocap: Annotated[bool, Spec("Publish the emulated drone's pose on external_pose, with 1 mm of noise")] = (
        False
    )

    @property
    def sticks(self) -> Sticks:
        return self.bridge.sticks

    @property
    def safety(self) -> Safety:
        return self.bridge.safety
