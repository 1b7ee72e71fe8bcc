import math

import pytest
from mission.perfect import Perfect

from quad_control.core.errors import InputError
from quad_control.safety.status import State


def test_it_takes_off_follows_and_asks_to_land():
    flight = Perfect("figure8")
    assert flight.run(40).request == "land"
    assert list(dict.fromkeys(progress.phase for progress in flight.progress)) == [
        "taking_off",
        "transit",
        "following",
        "holding",
    ]
    assert flight.is_smooth()
    assert flight.run(0.1, state=State.LANDED, engaged=False)[1:4] == ("done", "stop", "completed")


def test_a_landing_before_the_end_is_not_completed():
    flight = Perfect("figure8")
    flight.run(10)
    assert flight.run(0.1, state=State.LANDED, engaged=False).outcome == "landed_early"


def test_with_repeat_it_flies_until_stopped():
    flight = Perfect("circle", repeat=True)
    assert flight.run(90)[1:3] == ("following", "follow")
    assert flight.is_smooth()


def test_a_goal_in_flight_replaces_the_route_without_a_jump():
    flight = Perfect("figure8", repeat=True)
    flight.run(9)
    flight.mission.go([(-3.0, 2.0, 0.0, math.nan)])  # as RViz sends it
    assert flight.run(10).phase == "holding"
    assert flight.flown[-1].position == pytest.approx((-3, 2, 1, 0), abs=1e-6)
    assert flight.is_smooth()


@pytest.mark.parametrize(
    ("goal", "why"),
    [
        ((20, 0, 1, 0), "fence_radius"),
        ((0, 0, 9, 0), "ceiling"),
        ((0, 0, -1, 0), "at least"),
        ((math.nan, 0, 1, 0), "finite"),
    ],
)
def test_an_unsafe_goal_is_refused(goal, why):
    flight = Perfect("hover")
    flight.run(3)
    with pytest.raises(InputError, match=why):
        flight.mission.go([goal])


def test_after_a_pause_it_goes_back_to_where_it_left_the_route():
    flight = Perfect("figure8")
    flight.run(12)
    left = flight.flown[-10].position
    assert flight.run(3, engaged=False, pose=(2.0, 2.0, 2.0, 0.0)).phase == "paused"
    flight.flown.clear()
    assert flight.run(35, engaged=True, engaged_at=flight.status.stamp).request == "land"
    assert flight.flown[0].position == (2.0, 2.0, 2.0, 0.0)
    assert any(
        math.dist(setpoint.position, left) < 1e-6 and not any(setpoint.velocity) for setpoint in flight.flown
    )
    assert flight.is_smooth()
