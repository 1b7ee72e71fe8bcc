"""From a sweep to jobs, with every flight checked as `quad fly` would check it.

`quad fly`'s whole check runs once for each setup: a contestant with a vehicle, a route and parameter files.
Wind, airframe and gains, which may differ in every flight, only change the setup's tables.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quad_control import __version__
from quad_control.control.custom import is_own
from quad_control.control.laws import law_of
from quad_control.core.errors import InputError
from quad_control.core.parameter_files import params_path
from quad_control.core.parameters import describe, updated, values
from quad_control.experiments.sweep.file import BATCH, CONTROLLER_NODES, Sweep, Values
from quad_control.experiments.sweep.jobs import Attached, FullFlight, Job, Own, Rollouts
from quad_control.learning.policy_file import check_learned_for
from quad_control.mission.mission import planned
from quad_control.rollout.batch import Flight, Reference
from quad_control.stack.choices import Choices, configured
from quad_control.stack.routing import route_trespass
from quad_control.stack.session import Session
from quad_control.stack.settings import changed
from quad_control.trajectory.curve import hold, joined
from quad_control.trajectory.limits import Limits
from quad_control.vehicle.airframe import Airframe
from quad_control.wind.source import wind_named

COMPILED_JOB, PLAIN_JOB = 256, 4  # flights in a job: under a second of work for 20 s flights
FILES = ("trajectory", "vehicle", "controller", "wind", "wind.file", "mission.trajectory")


class Route(NamedTuple):
    reference: Reference
    time_scale: float
    notes: tuple[str, ...]


class Setup:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.choices: Choices = configured("fly", options)
        self.session, self._tables = self.choices.session, dict[Any, Any]()
        if self.session.controller == "none":
            raise InputError("a sweep needs a controller, not none")

    def table(self, node: str, changes: tuple[tuple[str, Any], ...]) -> Any:
        """A node's parameters with `changes`, as --wind and --set would give them."""
        if (node, changes) not in self._tables:
            given = dict(changes)
            try:
                given = (wind_named(str(given.pop(""))) if "" in given else {}) | given
                self._tables[node, changes] = changed(self.choices.settings[node], given).own
            except InputError as error:
                raise InputError(f"{node}: {error}") from None
        return self._tables[node, changes]


class Entry(NamedTuple):
    """One flight."""

    setup: Setup
    flight: Flight
    given: Values


class Plan:
    """Flights are numbered contestant by contestant, and within each in the order of the conditions."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self._setups = sweep, dict[Any, Setup]()
        self._located = cache(self._locate)
        self._attached = cache(lambda path: Attached(path, Path(path).read_bytes()))
        try:
            self.entries = [entry for own in sweep.contestants.values() for entry in self._entries(own)]
            self._check_use()
            self.limits = _strictest([setup.session.limits for setup in self._setups.values()])
            self._routes = self._plan_routes()
        except InputError as error:
            raise InputError(f"{sweep.path}: {error}") from None
        notes = [note for setup in self._setups.values() for note in setup.choices.notes]
        notes += [f"trajectory: {note}" for route in self._routes.values() for note in route.notes]
        self.notes = list(dict.fromkeys(notes))

    def route(self, entry: Entry) -> Route:
        return self._routes[entry.setup]

    def _locate(self, name: str, value: Any) -> Any:
        """A file is looked for beside the sweep file, and then where the command runs."""
        if name == "params":
            return tuple(self._locate("trajectory", file) for file in value)
        file, colon, member = str(value).rpartition(":") if is_own(str(value)) else (str(value), "", "")
        beside = self.sweep.path.absolute().parent / file
        found = beside.is_file() or (beside / "metadata.yaml").is_file()
        return f"{beside}{colon}{member}" if file and found else str(value)

    def _entries(self, own: Values) -> Iterator[Entry]:
        sweep, seed_of = self.sweep, cache(lambda seed: updated(Session(), {"seed": seed}).seed)
        names = list(dict.fromkeys([*sweep.fixed, *sweep.varied[:-1], *own]))
        files = [name for name in names if name in (*FILES, "params")]
        node_of = {name: name.partition(".")[0] for name in names if _is_light(name)}
        heavy = [name for name in names if name not in node_of]
        before = None
        for condition in sweep.conditions:
            if condition[:-1] != before:  # else only the seed is new
                before = condition[:-1]
                shared = sweep.fixed | dict(zip(sweep.varied, before, strict=False))
                given = shared | own
                if "params" in given:
                    given["params"] = shared.get("params", ()) + own.get("params", ())
                given |= {name: self._located(name, given[name]) for name in files}
                setup = self._setup({name: given[name] for name in heavy})
                session = setup.session
                controller, plant, wind = (
                    setup.table(
                        node,
                        tuple(
                            (name[len(node) + 1 :], given[name]) for name in node_of if node_of[name] == node
                        ),
                    )
                    for node in (session.controller, "plant", "wind")
                )
                if session.controller == "backstepping" and controller.learned_for:
                    check_learned_for(controller, session.known_vehicle, plant.airframe)
                gains = controller._asdict() if session.controller == "custom" else controller.gains
            yield Entry(
                setup, Flight(gains, plant.airframe, session.cmd_vel, wind, seed_of(condition[-1])), given
            )

    def _setup(self, given: Values) -> Setup:
        key = tuple(given.items())
        if key not in self._setups:
            plant = self.sweep.method.plant
            options = {
                name: value if name == "params" else str(value)
                for name, value in given.items()
                if "." not in name
            }
            options["plant"] = "builtin" if plant == BATCH else plant
            options["set"] = [f"{name}={value}" for name, value in given.items() if "." in name]
            self._setups[key] = Setup(options)
        return self._setups[key]

    def _check_use(self) -> None:
        """Nothing that the file sets may go without effect."""
        sweep, setups = self.sweep, self._setups.values()
        count = len(sweep.conditions)
        flown = {setup.session.controller for setup in setups}
        scopes = [([*sweep.fixed, *sweep.varied], flown)] + [
            (
                list(own),
                {entry.setup.session.controller for entry in self.entries[i * count : (i + 1) * count]},
            )
            for i, own in enumerate(sweep.contestants.values())
        ]
        for names, controllers in scopes:
            for name in names:
                node, _, parameter = name.partition(".")
                if node in CONTROLLER_NODES and node not in controllers:
                    raise InputError(f"{name} is set where no {node} controller flies")
                if (
                    sweep.method.plant == BATCH
                    and parameter
                    and not any(_rolled_out(setup, node, parameter) for setup in setups)
                ):
                    raise InputError(f"{name} has no effect on batch rollouts: add plant: gazebo or builtin")
        for setup in setups if sweep.method.plant == BATCH else ():
            for node, settings in setup.choices.settings.items():
                if settings.common.events:
                    raise InputError(f"batch rollouts have no {node}.events: add plant: gazebo or builtin")

    def _plan_routes(self) -> dict[Setup, Route]:
        """Within limits that suit every setup, so that all contestants get the same reference."""
        plan_of, settle = cache(lambda mission: planned(mission, self.limits)), self.sweep.method.settle
        routes = {}
        for setup in self._setups.values():
            if not (plan := plan_of(setup.choices.settings["mission"].own)):
                raise InputError("a sweep needs a trajectory")
            if why := route_trespass(setup.session, setup.choices.settings, plan):
                raise InputError(f"the trajectory {why}: raise that with plant.NAME: METRES")
            curve = joined([hold(plan.curve.states[0, 0], settle), plan.curve]) if settle else plan.curve
            routes[setup] = Route(Reference.of(curve, settle), plan.time_scale, plan.notes)
        return routes

    def jobs(self, numbers: list[int], folder: Path) -> list[Job]:
        """For the flights `numbers`. Full flights leave their logs in `folder`."""
        if self.sweep.method.plant != BATCH:
            return [
                FullFlight([n], self._options(self.entries[n]) | {"out": str(folder / str(n))})
                for n in numbers
            ]
        groups: dict[Any, list[int]] = {}
        for number in numbers:
            setup, flight, _ = self.entries[number]
            law = None if setup.session.controller == "custom" else law_of(flight.gains).name
            groups.setdefault((setup, law, _recording(flight)), []).append(number)
        jobs: list[Job] = []
        for (setup, law, recording), members in groups.items():
            file, _, member = setup.session.controller_class.rpartition(":")
            own = None if law else Own(self._attached(file), member, setup.session.known_vehicle)
            wind, size = self._attached(recording) if recording else None, COMPILED_JOB if law else PLAIN_JOB
            for first in range(0, len(members), size):
                part = members[first : first + size]
                flights = [self.entries[number].flight for number in part]
                jobs.append(Rollouts(part, flights, self._routes[setup].reference, wind, own))
        return jobs

    def _options(self, entry: Entry) -> dict[str, Any]:
        setup, flight, given = entry
        light = [
            name
            for name in given
            if _is_light(name) and name.startswith(("plant.", f"{setup.session.controller}."))
        ]
        changes = [f"{name}={given[name]}" for name in light]
        changes += [f"wind.{name}={value}" for name, value in values(flight.wind).items()]
        own = setup.session.controller_class
        return setup.options | {
            "controller": own or setup.session.controller,
            "params": [str(params_path(name)) for name in setup.options.get("params", ())],
            "vehicle": setup.session.vehicle,
            "trajectory": setup.choices.settings["mission"].own.trajectory,
            "set": ["recorder.report=false", *setup.options["set"], *changes],
            "seed": str(flight.seed),
            "limits": tuple(self.limits),
        }

    def fingerprint(self) -> str:
        """It changes with anything that the results depend on, also in the files that the sweep names."""
        digest = hashlib.sha256(repr((__version__, self.sweep[1:])).encode())
        files = {_recording(entry.flight) for entry in self.entries}
        for setup, route in self._routes.items():
            files.add(setup.session.controller_class.rpartition(":")[0])
            settings = {node: own.values() for node, own in setup.choices.settings.items()}
            digest.update(
                repr((settings, setup.session.known_vehicle)).encode() + route.reference.knots.tobytes()
            )
        for file in sorted(files - {""}):
            digest.update(self._attached(file).content)
        return digest.hexdigest()


def _is_light(name: str) -> bool:
    """Whether it leaves the rest of the stack as it is."""
    node, _, parameter = name.partition(".")
    return (
        parameter in describe(Airframe)
        if node == "plant"
        else node in CONTROLLER_NODES or (node == "wind" and parameter != "events")
    )


def _rolled_out(setup: Setup, node: str, parameter: str) -> bool:
    if node in ("pid", "backstepping"):
        return node == setup.session.controller and parameter in values(
            setup.choices.settings[node].own.gains
        )
    return node != "recorder" and parameter not in ("events", "start_height")


def _recording(flight: Flight) -> str:
    return flight.wind.file if flight.wind.model == "recorded" else ""


def _strictest(limits: list[Limits]) -> Limits:
    return Limits(*np.min(limits, axis=0).tolist())._replace(drag=max(each.drag for each in limits))
