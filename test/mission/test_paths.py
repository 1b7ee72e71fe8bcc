import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mission.planners import (
    PATHS,
    again,
    arrival,
    distance_flown,
    follow,
    from_here,
    hovering,
    jittering,
    level,
    once,
    straying,
    wavering,
)

from quad_control.core.errors import InputError

REPEATED = 0.6  # m: back and forth over what it flew after the last status, 0.1 s at up to 3 m/s


def take_over(flight, seconds, nudge):
    """A pilot or a blackout, which leaves the vehicle `nudge` from where it was."""
    flight.run(seconds, engaged=False, pose=tuple(np.add(flight.status.pose, nudge)))
    flight.status = flight.status._replace(engaged=True, engaged_at=flight.status.stamp)


@pytest.mark.parametrize(
    ("name", "planner"),
    [
        ("line", again),
        ("line", jittering),
        ("line", from_here),
        ("arc", wavering),
        ("dense corner", from_here),
        ("eight", jittering),
        ("two laps", from_here),
        ("out and back", jittering),
    ],
)
def test_a_path_sent_at_ten_hertz_is_flown_whole_and_as_fast_as_when_sent_once(name, planner):
    path = PATHS[name]
    alone = arrival(follow(hovering(), once(path), 10), path[-1])
    flight = follow(hovering(), planner(path), alone + 2)
    assert arrival(flight, path[-1]) < 1.2 * alone
    assert straying(flight.places, path) < 0.1
    assert distance_flown(flight) > 0.95 * np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    assert flight.is_smooth()


def test_a_noisy_goal_is_reached_as_fast_as_a_steady_one_and_not_overshot():
    goal = level([5], 0)
    alone = arrival(follow(hovering(), once(goal), 5), goal[0])
    flight = follow(hovering(), jittering(goal), 5)
    assert arrival(flight, goal[0]) < 1.2 * alone
    assert flight.places[:, 0].max() < 5.03


def test_a_moving_goal_is_followed_at_its_own_speed_and_height():
    flight = hovering("emulator")
    follow(flight, lambda _: [(0.5 * flight.status.stamp / 1e9, 0, 0, math.nan)], 8)
    assert flight.places[-1, 0] - flight.places[-301, 0] == pytest.approx(1.5, abs=0.1)
    assert 0.5 * flight.status.stamp / 1e9 - flight.places[-1, 0] < 0.6
    assert flight.places[:, 2] == pytest.approx(1.0)
    assert flight.is_smooth()


@pytest.mark.parametrize("planner", [once, again, jittering])
@pytest.mark.parametrize("nudge", [(0, 0, 0, 0), (0, -0.8, 0.3, 1.0)])
def test_after_a_hand_over_a_path_is_rejoined_where_it_was_left(planner, nudge):
    path = PATHS["square"]
    flight = follow(hovering(), send := planner(path), 1.5)
    left = flight.status.pose
    assert 0.5 < left[0] < 1.9
    take_over(flight, 0.6, nudge)
    before = len(flight.flown)
    follow(flight, send, 13)
    after = flight.places[before:]
    back = np.argmax(np.linalg.norm(after - left[:3], axis=1) < 0.2)
    assert after[:back, 0].min(initial=np.inf) > left[0] - 0.2
    assert straying(np.vstack([flight.places[:before], after[back:]]), path) < 0.2
    assert distance_flown(flight) < 8 + REPEATED + 2 * math.hypot(*nudge[:3])
    assert after[-1] == pytest.approx(path[-1, :3], abs=0.03)


def test_a_second_hand_over_on_the_way_back_does_not_lose_the_place():
    path = PATHS["square"]
    flight = follow(hovering(), once(path), 3.5)
    for _ in range(2):
        take_over(flight, 0.5, (0.5, 0, 0, 0))
        flight.run(1)
    flight.run(12)
    assert all(np.linalg.norm(flight.places - corner[:3], axis=1).min() < 0.01 for corner in path)
    assert distance_flown(flight) < 8 + REPEATED + 2


def test_a_path_that_comes_while_the_pilot_flies_starts_at_its_first_point():
    flight = hovering()
    flight.run(0.2, engaged=False)
    flight.mission.go([(2, 0, 1, 0), (2, 2, 1, 0)])
    take_over(flight, 0.2, (2, -2, 0, 0))
    flight.run(7)
    assert straying(flight.places, level(2, [-2, 2])) < 0.03


def test_a_new_path_that_passes_the_vehicle_is_flown_from_its_start():
    path = level([1, -1, -1], [0, 0, 1])
    flight = follow(hovering(), jittering(path), 7)
    assert straying(flight.places, path) < 0.06


def test_a_resent_path_with_a_new_end_does_not_send_the_vehicle_back():
    flight = follow(hovering(), once(level([0, 2, 2], [0, 0, 4])), 3.8)
    before = len(flight.flown)
    assert flight.status.pose[1] > 1
    follow(flight, jittering(level([0, 2, 6], [0, 0, 4])), 8)
    assert flight.places[before:, 0].min() > 1.9
    assert flight.places[-1] == pytest.approx((6, 4, 1), abs=0.03)


def test_the_same_loop_is_flown_once_more_only_when_it_is_not_being_resent():
    path = PATHS["out and back"]
    flight = hovering()
    for _ in range(4):  # a slow planner
        follow(flight, once(path), 3)
    assert distance_flown(flight) == pytest.approx(4, abs=0.01)
    flight.run(10)
    assert distance_flown(follow(flight, once(path), 6)) == pytest.approx(8, abs=0.01)


def test_a_turn_on_the_spot_comes_before_the_move():
    flight = follow(hovering(), once([(0, 0, 1, 1.5), (2, 0, 1, 1.5)]), 5)
    assert all(point.position[3] == pytest.approx(1.5) for point in flight.flown if point.position[0] > 0.01)


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ([], "1 to 10000 poses"),
        (level(np.linspace(0, 5, 10_001), 0), "1 to 10000 poses"),
        (level(np.arange(1100) % 2, 0), "limit is 1000"),
    ],
)
def test_a_path_past_the_limits_is_refused(path, why):
    with pytest.raises(InputError, match=why):
        hovering().mission.go(path)


points = st.tuples(
    st.sampled_from([0.0, 0.02, 1.0]) | st.floats(-3, 3),
    st.just(0.0) | st.floats(-3, 3),
    st.sampled_from([0.0, 0.2, 1.0]) | st.floats(0.1, 3),
    st.sampled_from([0.0, math.nan]) | st.floats(-4, 4),
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.lists(points, min_size=1, max_size=4), st.integers(1, 20)), min_size=1, max_size=5)
)
def test_any_run_of_requests_gives_a_smooth_reference_at_a_safe_height(requests):
    flight = hovering("emulator")
    for goals, tenths in requests:
        follow(flight, once(goals), tenths / 10)
    while flight.run(1).phase != "holding":
        assert flight.status.stamp < 100e9
    assert flight.places[-1, :2] == pytest.approx(goals[-1][:2], abs=0.01)
    assert flight.places[:, 2].min() > 0.47
    assert flight.is_smooth()
    assert np.abs(np.diff([point.velocity[3] for point in flight.flown])).max() < 0.05
