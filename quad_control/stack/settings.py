"""Each node's parameter table: its defaults, and the checks on a change, before a flight and in it."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from quad_control.control.laws import default_gains
from quad_control.core.errors import InputError
from quad_control.core.events import parse_events
from quad_control.core.files import FORMAT_VERSION
from quad_control.core.parameters import INLINE, Spec, describe, updated, values
from quad_control.mission.mission import MissionSettings
from quad_control.safety.supervisor import Safety
from quad_control.stack.plants import BridgeSettings, EmulatedSettings, SimulatorSettings
from quad_control.stack.session import DRONES, Session
from quad_control.wind.models import Wind
from quad_control.wind.source import implied, recording_of


class Common(NamedTuple):
    """Every node has these."""

    format_version: Annotated[int, Spec("Of a saved parameter file", "", FORMAT_VERSION, FORMAT_VERSION)] = (
        FORMAT_VERSION
    )
    events: Annotated[
        str, Spec("Changes to this node's parameters at set times: '10 mass=0.6; 15 mass=0.5'", fixed=True)
    ] = ""


class WatchingMission(NamedTuple):
    """With an external plant, the mission runs the safety code too."""

    mission: Annotated[MissionSettings, INLINE]
    safety: Annotated[Safety, INLINE] = Safety()


class RecorderSettings(NamedTuple):
    report: Annotated[bool, Spec("Write report.html when the flight ends")] = True


class Settings(NamedTuple):
    common: Common
    own: Any  # the node's table

    def values(self) -> dict[str, Any]:
        return values(self.common) | values(self.own)


def _defaults(node: str, session: Session) -> Any:
    vehicle = session.known_vehicle
    if node == "plant":
        if session.lockstep:
            return SimulatorSettings.of(vehicle)
        return BridgeSettings() if session.plant == "ardrone" else EmulatedSettings(vehicle.airframe)
    if node == "mission":
        gentle = session.plant in DRONES or session.task == "tune"
        mission = MissionSettings("" if session.task == "start" else "hover" if gentle else "figure8")
        return WatchingMission(mission) if session.host == node else mission
    if node in ("pid", "backstepping"):
        return default_gains(node, vehicle)
    return {"wind": Wind(), "recorder": RecorderSettings()}[node]


def configure(node: str, session: Session, changes: Mapping[str, Any]) -> Settings:
    """The node's defaults with `changes`. Its events are tried too, so that none fails in flight."""
    settings = trial = changed(Settings(Common(), _defaults(node, session)), changes)
    for event in parse_events(settings.common.events):
        trial = changed(trial, event.changes, running=True)
    return settings


def changed(settings: Settings, changes: Mapping[str, Any], *, running: bool = False) -> Settings:
    changes = {name.lower(): value for name, value in changes.items()}
    common = {name: changes.pop(name) for name in Common._fields if name in changes}
    own = updated(settings.own, changes)
    if isinstance(own, Wind):
        own = updated(own, implied(settings.own, {name: getattr(own, name) for name in changes}))
        recording_of(own)
    result = Settings(updated(settings.common, common), own)
    if running:
        before, parameters = settings.values(), describe(Common) | describe(type(own))
        for name, value in result.values().items():
            if parameters[name].spec.fixed and value != before[name]:
                raise InputError(f"{name} cannot change while the node runs")
    return result
