"""From the user's options to a checked session and every node's parameters. Nothing is started or written."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from quad_control.ardrone.link import drone_address
from quad_control.control.custom import is_own, load_controller
from quad_control.core.errors import InputError, unknown
from quad_control.core.parameter_files import EVERY_NODE, params_path, read_parameters
from quad_control.core.parameters import checked, describe, updated
from quad_control.learning.policy_file import check_learned_for
from quad_control.stack.options import LEARNING, READING, TUNING
from quad_control.stack.routing import OutsideFenceError, fenced_plan
from quad_control.stack.session import DRONES, NODES, SIMULATORS, Session
from quad_control.stack.settings import Settings, configure
from quad_control.trajectory.envelope import reference_limits
from quad_control.trajectory.shapes import SHAPES
from quad_control.tuning.settings import default_trajectory, fitted_vehicle
from quad_control.vehicle.file import load_vehicle, vehicle_path
from quad_control.wind.source import wind_named

Options = Mapping[str, Any]  # by name: text, a list of texts, or nothing where it was not given
Changes = dict[str, dict[str, Any]]  # by node and parameter


class Choices(NamedTuple):
    session: Session
    settings: dict[str, Settings]
    notes: list[str]  # for the user


def has_gazebo() -> bool:
    return bool(find_spec("gz") and find_spec("gz.sim8") and find_spec("sdformat14"))


def switch(options: Options, name: str) -> bool:
    return bool(checked(f"--{name}", describe(Session)["gui"], options.get(name) or False))


def choose(task: str, options: Options, *, launched: bool = False) -> Choices:
    """`launched`: by `ros2 launch`, which flies in real time until it is stopped."""
    session, settings, notes = configured(task, options, launched=launched)
    try:
        limits, plan = fenced_plan(session, settings)
    except OutsideFenceError as error:
        raise InputError(
            f"the trajectory {error}: raise that with --set {session.host}.NAME=METRES"
        ) from None
    notes += [f"trajectory: {note}" for note in (plan.notes if plan else ())]
    if limits != session.limits:
        notes.append("trajectory: flown more gently, to leave room to stop inside the fence")
        session = session._replace(reference_limits=tuple(limits))
    return Choices(session, settings, notes)


def configured(task: str, options: Options, *, launched: bool = False) -> Choices:
    """As `choose`, without reading the trajectory. The option `limits` gives contestants one reference."""
    notes: list[str] = []
    session = _session(task, options, launched, notes)
    changes = _changes(session, options, notes)

    def settings_of(node: str) -> Settings:
        try:
            return configure(node, session, changes.get(node, {}))
        except InputError as error:
            raise InputError(f"{node}: {error}") from None

    if "plant" in session.nodes:
        # The controller's defaults and the reference's limits depend on what a full stick means.
        session = session._replace(cmd_vel=settings_of("plant").own.sticks)
    vehicle = session.known_vehicle
    if session.controller == "pid":
        pid = settings_of("pid").own
        vehicle = fitted_vehicle(pid, vehicle)
        if task == "tune":
            changes["mission"].setdefault("trajectory", default_trajectory(pid))
    limits = options.get("limits") or reference_limits(vehicle, settings_of("mission").values()["authority"])
    session = session._replace(reference_limits=tuple(map(float, limits)))
    settings = {node: settings_of(node) for node in session.nodes}
    if session.controller == "backstepping":
        airframe = settings["plant"].own.airframe if session.lockstep else None
        check_learned_for(settings["backstepping"].own, session.known_vehicle, airframe)
    return Choices(session, settings, notes)


def _session(task: str, options: Options, launched: bool, notes: list[str]) -> Session:
    given = {
        name: options[name] for name in ("plant", "controller", "seed", "ip", "gui") if options.get(name)
    }
    if "plant" not in given:
        if "ip" in given:
            raise InputError("--ip is for a real drone: add --plant ardrone")
        given["plant"] = "gazebo" if has_gazebo() else "builtin"
        notes.append(
            f"plant: {given['plant']}"
            + ("" if has_gazebo() else " (Gazebo's Python bindings are not installed)")
        )
    own = load_controller(given["controller"]) if is_own(given.get("controller", "")) else None
    if own:
        given |= {"controller": "custom", "controller_class": own.name}
    elif given.get("controller", "").lower() == "custom":
        raise InputError("name your own controller as --controller FILE.py:CLASS")
    session = updated(Session(task, controller="pid" if task == "tune" else "backstepping"), given)
    _check_plant(session)
    if task == "tune" and session.controller != "pid":
        raise InputError("quad tune tunes --controller pid; `quad learn` is for the others")

    name = str(options.get("vehicle") or session.vehicle)
    vehicle = load_vehicle(name)
    can = vehicle.takes_wrench and session.plant not in DRONES and session.controller != "pid"
    command = "cmd_wrench" if (own.wrench if own else can) else "cmd_vel"
    command = command if own else str(options.get("command") or command).lower()
    if command not in ("cmd_wrench", "cmd_vel"):
        raise unknown("--command", command, ("cmd_wrench", "cmd_vel"))
    if command == "cmd_wrench" and not can:
        raise InputError(
            f"{session.controller} cannot send cmd_wrench to this vehicle on --plant {session.plant}"
        )

    watched = (
        launched or task == "start" or session.gui or switch(options, "rviz") or session.controller == "none"
    )
    speed = str(options.get("speed") or ("1" if watched or not session.lockstep else "max")).lower()
    session = updated(session, {"speed": 0 if speed == "max" else speed})
    if session.speed == 0 and speed != "max":
        raise InputError("--speed must be above 0, or max")
    if session.speed != 1 and not session.lockstep:
        raise InputError(f"--plant {session.plant} runs in real time, so --speed does not apply")
    return session._replace(
        wrench=command == "cmd_wrench",
        vehicle=name.lower() if vehicle_path(name).stem == name.lower() else str(vehicle_path(name)),
        cmd_vel=vehicle.cmd_vel,
        repeat=launched and task == "fly" and not options.get("duration"),
    )


def _check_plant(session: Session) -> None:
    if session.plant == "gazebo" and not has_gazebo():
        raise InputError(
            "Gazebo's Python bindings (gz.sim8) are not installed: use ./run, or --plant builtin"
        )
    if session.gui and session.plant != "gazebo":
        raise InputError(f"--gui shows Gazebo, and the plant is {session.plant}")
    if session.plant == "ardrone":
        if not session.ip:
            raise InputError("--plant ardrone needs the drone's address: give --ip (ip:= in a launch file)")
        drone_address(session.ip)
    elif session.ip:
        raise InputError(f"--ip is for --plant ardrone, and the plant is {session.plant}")


def _changes(session: Session, options: Options, notes: list[str]) -> Changes:
    """Files in their order, then flags, then --set."""
    changes: Changes = {node: {} for node in session.nodes}
    for name in options.get("params") or ():
        for node, given in read_parameters(name, NODES).items():
            if node == EVERY_NODE:
                _to_whichever_has_them(session, given, changes, name)
            elif node in changes:
                changes[node] |= given
            else:
                notes.append(
                    f"{params_path(name)}: its values for {node} are not used, since that node does not run"
                )

    mission = changes["mission"]
    mission |= {name: options[name] for name in ("trajectory", "duration", *READING) if options.get(name)}
    if route := mission.get("trajectory"):
        mission["trajectory"] = route_source(str(route))
    for node, flags in (("pid", TUNING), ("learner", LEARNING)):
        if given := {name: options[name] for name in flags if options.get(name)}:
            changes[node] |= given
    wind = str(options.get("wind") or "")
    if wind and "wind" in changes:
        # A file's speed is kept, unless it would undo the flag.
        if wind.lower() == "calm" or str(changes["wind"].get("speed")) in ("0", "0.0"):
            changes["wind"].pop("speed", None)
        changes["wind"] |= wind_named(wind)
    elif wind.lower() not in ("", "calm"):
        raise InputError(
            f"--wind is for simulated plants ({', '.join((*SIMULATORS, 'emulator'))}), not {session.plant}"
        )

    for assignment in options.get("set") or ():
        target, equals, value = assignment.partition("=")
        node, _, name = target.strip().lstrip("/").lower().partition(".")
        if not (equals and name):
            raise InputError(f"--set takes NODE.NAME=VALUE, not '{assignment}'")
        if node not in NODES:
            raise unknown("node", node, NODES)
        if node not in changes:
            raise InputError(f"--set {target}: no {node} node runs; these do: {', '.join(changes)}")
        changes[node][name] = value
    return changes


def route_source(name: str) -> str:
    """A shape's name in lower case, or a file's whole path."""
    path = Path(name).expanduser()
    if name.lower() in SHAPES:
        return name.lower()
    return str(path.absolute()) if path.exists() else name


def _to_whichever_has_them(session: Session, given: dict[str, Any], changes: Changes, file: str) -> None:
    names = {node: configure(node, session, {}).values() for node in changes}
    for name, value in given.items():
        owners = [node for node in changes if name in names[node]]
        if not owners:
            raise InputError(
                f"{file}: {unknown('parameter', name, {n for known in names.values() for n in known})}"
            )
        for node in owners:
            changes[node][name] = value
