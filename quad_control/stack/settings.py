"""Each node's parameter table: its defaults, and the checks on a change, before a flight and in it."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, NamedTuple

from quad_control.control.custom import load_controller
from quad_control.control.guard import refusal
from quad_control.control.stability import PlantModel, plant_model
from quad_control.core.errors import InputError
from quad_control.core.events import parse_events
from quad_control.core.files import FORMAT_VERSION
from quad_control.core.parameters import INLINE, Spec, describe, updated, values
from quad_control.learning.policy_file import believed_vehicle, check_command, default_backstepping_settings
from quad_control.learning.settings import LearnerSettings, check_learner
from quad_control.mission.mission import MissionSettings
from quad_control.safety.supervisor import Safety
from quad_control.stack.plants import BridgeSettings, EmulatedSettings, SimulatorSettings
from quad_control.stack.session import CONTROLLERS, DRONES, SIMULATORS, Session
from quad_control.tuning.settings import PidSettings, check_pid_settings, default_pid_settings
from quad_control.vehicle.airframe import Vehicle
from quad_control.wind.models import Wind
from quad_control.wind.source import implied, recording_of

INDOOR_WIND = 1.5  # m/s; at its indoor tilt limit, the drone cannot hold against gusts of 3
HEADROOM = 0.5  # m between our ceiling and the drone's own altitude limit


class Common(NamedTuple):
    """Every node has these."""

    format_version: Annotated[int, Spec("Of a saved parameter file", "", FORMAT_VERSION, FORMAT_VERSION)] = (
        FORMAT_VERSION
    )
    events: Annotated[
        str, Spec("Changes to this node's parameters at set times: '10 mass=0.6; 15 mass=0.5'", fixed=True)
    ] = ""


class Guarding(NamedTuple):
    """Every controller has these."""

    guard_gains: Annotated[
        bool,
        Spec("Refuse unstable gains in flight, and revert harmful ones; only a simulation may switch it off"),
    ] = True


class ControllerCommon(NamedTuple):
    common: Annotated[Common, INLINE] = Common()
    guarding: Annotated[Guarding, INLINE] = Guarding()

    @property
    def events(self) -> str:
        return self.common.events


class WatchingMission(NamedTuple):
    """With an external plant, the mission runs the safety code too."""

    mission: Annotated[MissionSettings, INLINE]
    safety: Annotated[Safety, INLINE] = Safety()


class RecorderSettings(NamedTuple):
    report: Annotated[bool, Spec("Write report.html when the flight ends")] = True


class Settings(NamedTuple):
    session: Session
    common: Common | ControllerCommon
    own: Any  # the node's table

    def values(self) -> dict[str, Any]:
        return values(self.common) | values(self.own)

    @property
    def gains(self) -> Any:
        """Of a controller: the control law's part."""
        return getattr(self.own, "gains", self.own)

    @property
    def guarded(self) -> bool:
        return isinstance(self.common, ControllerCommon) and self.common.guarding.guard_gains

    @property
    def vehicle(self) -> Vehicle:
        """As this node knows it."""
        known = self.session.known_vehicle
        return believed_vehicle(known, self.own) if hasattr(self.own, "learned_for") else known

    def model_after(self, changes: Collection[str], model: PlantModel) -> PlantModel:
        """What new gains are judged on, now that `changes` were made. Before them it was `model`.

        Backstepping's `model.` parameters are gains like any other, unless they come with a learner's label.
        """
        if isinstance(self.own, PidSettings):
            return self.own.model
        return plant_model(self.vehicle) if "learned_for" in changes else model

    def refusal(self, old: Any, new: Any, model: PlantModel) -> str:
        """Why a controller's gains may not change from `old` to `new`. Empty if they may."""
        why = self.guarded and old != new and refusal(old, new, model)
        hint = " (guard_gains=false allows it in a simulation)" * _simulated(self.session)
        return f"{why}{hint}" if why else ""


def _simulated(session: Session) -> bool:
    return session.plant in (*SIMULATORS, "emulator")


def _defaults(node: str, session: Session) -> Any:
    vehicle = session.known_vehicle
    match node:
        case "plant" if session.lockstep:
            return SimulatorSettings.of(vehicle)
        case "plant":
            return BridgeSettings() if session.plant == "ardrone" else EmulatedSettings(vehicle.airframe)
        case "mission":
            gentle = session.plant in DRONES or session.task == "tune"
            mission = MissionSettings("" if session.task == "start" else "hover" if gentle else "figure8")
            return WatchingMission(mission) if session.host == node else mission
        case "pid":
            return default_pid_settings(vehicle, session.task == "tune")
        case "backstepping":
            return default_backstepping_settings(vehicle)
        case "custom":
            return load_controller(session.controller_class).gains
    return {"wind": Wind(speed=0.0), "learner": LearnerSettings(), "recorder": RecorderSettings()}[node]


def configure(node: str, session: Session, changes: Mapping[str, Any]) -> Settings:
    """The node's defaults with `changes`. Its events are tried too, so that none fails in flight."""
    common = ControllerCommon() if node in CONTROLLERS else Common()
    settings = trial = changed(Settings(session, common, _defaults(node, session)), changes)
    model = plant_model(settings.vehicle)
    for event in parse_events(settings.common.events):
        old, trial = trial.gains, changed(trial, event.changes, running=True)
        model = trial.model_after(event.changes, model)
        if why := trial.refusal(old, trial.gains, model):
            raise InputError(f"the event at {event.time:g} s is refused: {why}")
    return settings


def changed(settings: Settings, changes: Mapping[str, Any], *, running: bool = False) -> Settings:
    changes = {name.lower(): value for name, value in changes.items()}
    common = {name: changes.pop(name) for name in describe(type(settings.common)) if name in changes}
    if "learned_for" in changes:  # or another command's policy would only show as unknown names
        check_command(str(changes["learned_for"]), settings.session.known_vehicle)
    own = updated(settings.own, changes)
    own = updated(own, _implied(own, changes, settings.session))
    _check(own, settings.session)
    result = settings._replace(common=updated(settings.common, common), own=own)
    if isinstance(result.common, ControllerCommon) and not (result.guarded or _simulated(settings.session)):
        raise InputError("guard_gains can be switched off in a simulation only")
    if running:
        before, parameters = settings.values(), describe(type(settings.common)) | describe(type(own))
        for name, value in result.values().items():
            if parameters[name].spec.fixed and value != before[name]:
                raise InputError(f"{name} cannot change while the node runs")
    return result


def _implied(after: Any, changes: Mapping[str, Any], session: Session) -> dict[str, Any]:
    """What else must change, if `changes` are to have their effect."""
    if isinstance(after, Wind):
        return implied(after, changes, INDOOR_WIND if session.plant == "emulator" else Wind().speed)
    if (
        isinstance(after, BridgeSettings | EmulatedSettings)
        and "ceiling" in changes
        and "altitude_max" not in changes
    ):
        return {
            "altitude_max": min(
                max(values(after)["altitude_max"], 1000 * (after.safety.ceiling + HEADROOM)), 100_000
            )
        }
    return {}


def _check(own: Any, session: Session) -> None:
    if isinstance(own, Wind):
        recording_of(own)
        if session.plant == "emulator" and own.model.startswith("paper"):
            raise InputError("the paper's rate disturbances need --plant gazebo or builtin")
    elif isinstance(own, PidSettings):
        check_pid_settings(own, simulated=_simulated(session))
    elif isinstance(own, LearnerSettings):
        check_learner(own, session.plant, session.controller, session.wrench)
