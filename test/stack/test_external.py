"""`--plant external`, with the test as a cmd_vel vehicle's driver, whose odometry may be bad."""

import math
import time

import pytest
from flying import CHECKOUT, beside, environment, flight_of, fly, node_beside, running
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import Empty

from quad_control.nodes.messages import fill_odometry, restamp
from quad_control.sim.simulator import Simulator
from quad_control.trajectory.blocks import twist_of
from quad_control.vehicle.airframe import Airframe, Sticks
from quad_control.vehicle.orders import Mode, Order


def drive(stack, spoil):
    """The true path until the stack ends. `spoil(tick, body)` gives (ticks late, body) pairs to publish."""
    simulator, told, path = Simulator(Airframe(), Sticks()), {"mode": Mode.OFF, "sticks": (0.0,) * 4}, []
    with node_beside(stack) as wiring:
        odom = wiring.publisher("odom", Odometry)
        wiring.subscribe("cmd_vel", Twist, lambda twist: told.update(sticks=twist_of(twist)), wakes=True)
        wiring.subscribe(
            "ardrone/takeoff",
            Empty,
            lambda _: told.update(mode=Mode.TAKE_OFF if told["mode"] is Mode.OFF else told["mode"]),
        )
        wiring.subscribe("ardrone/land", Empty, lambda _: told.update(mode=Mode.LAND))
        tick = flown = 0
        while stack.process.poll() is None:
            if told["mode"] is Mode.TAKE_OFF and simulator.body.position[2] > 0.78:
                told["mode"] = Mode.STICKS
            steering = told["mode"] is Mode.STICKS
            simulator.step(
                Order(Mode.STICKS if any(told["sticks"]) else Mode.HOVER, told["sticks"])
                if steering
                else Order(told["mode"])
            )
            tick, flown = tick + 1, flown + (told["mode"] in (Mode.STICKS, Mode.LAND))
            for lateness, body in spoil(flown, simulator.measure()):
                odom.publish(fill_odometry(restamp(Odometry(), (tick + 1000 - lateness) * 10**7), body))
            path.append(simulator.body.position)
            due = time.monotonic() + 0.006
            while (left := due - time.monotonic()) > 0:
                wiring.spin(left)
    assert not simulator.crashed
    return path


def shifted(body, x):
    return body._replace(position=(body.position[0] + x, *body.position[1:]))


def untidy(tick, body):
    """Repeated, out of order, and now and then NaN."""
    return [(0, shifted(body, math.nan if tick % 7 == 3 else 0.0)), (0, body), (20, shifted(body, 0.4))]


FAULTS = {
    "completed": untidy,
    "odom_jumped": lambda tick, body: [(0, shifted(body, 3.0 * (tick > 450)))],
    "odom_lost": lambda tick, body: [(0, shifted(body, math.nan if 450 < tick < 1100 else 0.0))],
}


@pytest.mark.parametrize("outcome", FAULTS)
def test_bad_odometry_never_sends_the_vehicle_away(tmp_path, outcome):
    with running(
        tmp_path / "out",
        "hover",
        "--plant",
        "external",
        "--controller",
        "pid",
        "--duration",
        3 if outcome == "completed" else 30,
    ) as stack:
        path = drive(stack, FAULTS[outcome])
        assert stack.finish()["outcome"] == outcome
    assert max(z for _, _, z in path) > 0.9
    assert max(math.hypot(x, y) for x, y, _ in path) < 0.15
    assert path[-1][2] < 0.02


@pytest.mark.parametrize("pad", [-0.7, 0.75])
def test_heights_count_from_where_it_stood_and_it_is_set_down_gently(tmp_path, pad):
    source = (CHECKOUT / "examples/own_simulator.py").read_text()
    shifted_source = source.replace('zip("xyz", position,', f'zip("xyz", position + [0, 0, {pad}],')
    assert shifted_source != source
    (simulator := tmp_path / "simulator.py").write_text(shifted_source)
    with beside(env := environment(), simulator):
        result = fly(tmp_path / "out", "hover", "--plant", "external", "--duration", 1, env=env)
    heights = flight_of(result).odom.values[:, 2] - pad
    assert (heights.max(), heights[-1]) == pytest.approx((1, 0), abs=0.03)
    assert min(heights[1:] - heights[:-1]) > -0.008  # m a tick: it never falls
