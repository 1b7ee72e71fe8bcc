import math

import numpy as np
import pytest
from mission.perfect import Perfect

from quad_control.core.errors import InputError
from quad_control.safety.status import State
from quad_control.stack.choices import choose

IN_THE_AIR = (0.0, 0.0, 0.8, 0.0)
LOW_ROUTES = {
    "waypoints": "x,y,z\n0,0,1\n1,0,0\n1,1,0\n0,1,1",
    "timed": "t,x,y,z\n0,0,0,1\n3,1,0,0\n4,1,0.3,0.1\n8,0,1,1",
    "under the ground": "x,y,z\n0,0,1\n1,0,-0.05\n1,1,0.4",
    "sampled": "t,x,y,z\n"
    + "\n".join(f"{t},{t / 8},0,{0.6 * abs(math.sin(t))}" for t in np.arange(0, 6, 0.1)),
}


@pytest.mark.parametrize("kind", LOW_ROUTES)
def test_a_low_route_keeps_the_drone_above_its_sonars_dead_zone(tmp_path, kind):
    (file := tmp_path / "low.csv").write_text(LOW_ROUTES[kind])
    flight = Perfect(str(file), "emulator")
    assert flight.run(30, pose=IN_THE_AIR).request == "land"
    assert flight.places[:, 2].min() > 0.499
    notes = choose("fly", {"plant": "emulator", "trajectory": str(file)}).notes
    assert any("raised" in note and "0.5 m" in note for note in notes)


def test_a_low_goal_is_raised_with_a_note():
    flight = Perfect("hover", "emulator", repeat=True)
    flight.run(1, pose=IN_THE_AIR)
    note = flight.mission.go([(1.0, 0.0, 0.2, 0.0)])
    flight.run(6)
    assert flight.places[:, 2].min() == pytest.approx(0.5, abs=1e-3)
    assert "raised to 0.5 m" in note


@pytest.mark.parametrize("plant", ["emulator", "builtin"])
def test_a_goal_without_a_height_during_take_off_is_flown_at_the_take_off_height(plant):
    flight = Perfect("", plant, autostart=False)
    flight.run(0.1, state=State.TAKING_OFF, engaged=plant == "builtin")
    flight.mission.go([(1.0, 0.0, 0.0, math.nan)])
    if plant == "emulator":
        flight.run(0.1, pose=IN_THE_AIR)
    flight.run(6, state=State.FLYING, engaged=True, engaged_at=flight.status.stamp * (plant == "emulator"))
    assert flight.places[-1] == pytest.approx((1, 0, 0.8))


@pytest.mark.parametrize("ground", [-0.7, 0.75])
def test_heights_count_from_the_ground_and_goals_are_in_odom(ground):
    flight = Perfect("hover", repeat=True)
    flight.run(6, ground=ground, pose=(0.0, 0.0, ground, 0.0), ceiling=2.0)
    assert flight.places[[0, -1], 2] == pytest.approx([ground, ground + 1])
    for height, why in ((2.1, "ceiling"), (-0.1, "at least")):
        with pytest.raises(InputError, match=why):
            flight.mission.go([(0.0, 0.0, ground + height, 0.0)])
    flight.mission.go([(1.0, 0.0, ground + 0.4, 0.0)])
    flight.run(4)
    assert flight.places[-1] == pytest.approx((1, 0, ground + 0.4))
    assert flight.is_smooth()


def test_a_landing_descends_until_the_plant_says_that_it_is_down():
    flight = Perfect("hover")
    flight.run(5)
    flight.run(20, state=State.LANDING)
    assert flight.flown[-1].velocity == pytest.approx((0, 0, -0.5, 0), abs=1e-3)
    assert flight.places[-1, 2] < -8
    assert flight.is_smooth()
    flight.run(3, engaged_at=flight.status.stamp)  # a pilot let go
    assert flight.flown[-1].velocity[2] == pytest.approx(-0.5, abs=1e-3)
