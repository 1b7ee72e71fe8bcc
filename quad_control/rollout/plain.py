"""The closed loop in plain Python, for a controller that is not compiled. About 150 times real time."""

import math
from collections.abc import Sequence

import numpy as np

from quad_control.control.custom import OwnController
from quad_control.control.laws import Law
from quad_control.core.timing import TICK, TICK_NS, ticks
from quad_control.core.vectors import ZERO, ZERO4, sub, xyz
from quad_control.rollout.batch import Flight, Reference, Results
from quad_control.rollout.score import Score, jitter, reward, tally
from quad_control.safety.supervisor import sanitised
from quad_control.sim.simulator import Simulator
from quad_control.trajectory.knots import KNOT_NS, Knot, Track
from quad_control.vehicle.airframe import Vehicle
from quad_control.vehicle.autopilot import means_hover
from quad_control.vehicle.orders import Mode
from quad_control.vehicle.rotors import rotor_speeds, thrusts_at
from quad_control.wind.source import Weather, WindSource


def fly_plain(
    controller: OwnController, vehicle: Vehicle, flights: Sequence[Flight], reference: Reference
) -> Results:
    """As `batch.fly`. A flight's `gains` are `controller.gains`, changed or not. It is told `vehicle`."""
    track = Track()
    knots = [Knot(*map(tuple, knot)) for knot in reference.knots.tolist()]
    track.extend(range(0, len(knots) * KNOT_NS, KNOT_NS), knots)
    law = controller.law(vehicle)
    scores = [_fly(law, flight, reference, track) for flight in flights]
    return Results.of(np.array(scores, dtype=float), ticks(reference.seconds) - ticks(reference.scored_from))


def _fly(law: Law, flight: Flight, reference: Reference, track: Track) -> Score:
    simulator = Simulator(flight.airframe, flight.sticks, flight.seed)
    simulator.reset(flight.start or reference.start())
    wind, weather = WindSource(flight.wind, flight.seed, 0), Weather()
    state = law.start(flight.gains, simulator.measure(), track.at(0), ZERO4)
    score, before, scored_from = Score(), None, ticks(reference.scored_from)
    for tick in range(ticks(reference.seconds)):
        stamp = tick * TICK_NS
        now = track.at(stamp)
        try:
            command, state = law.step(flight.gains, state, simulator.measure(), now, now, TICK, False)
        except (ArithmeticError, ValueError) as failure:  # `math` raises both for a flight that diverges
            if isinstance(failure, ValueError) and not tick:
                raise
            command = (math.nan,) * 4
        order = sanitised(
            Mode.WRENCH if law.wrench else Mode.HOVER if means_hover(command) else Mode.STICKS, command
        )
        if order is None or score.crashed:
            return score._replace(crashed=True)
        activity = thrusts_at(rotor_speeds(flight.airframe.rotor, command)) if law.wrench else order.command
        error = sub(simulator.body.position, xyz(now.position))
        score = tally(
            score,
            simulator.body,
            error,
            reward(error, ZERO, ZERO),
            jitter(before or activity, activity),
            tick >= scored_from,
        )
        before = activity
        simulator.step(order, *weather.draw(wind, stamp))
    return score
