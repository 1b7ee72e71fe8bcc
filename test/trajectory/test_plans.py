import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trajectory.flyable import BRISK, GENTLE, assert_flyable, misses, positions, shares

from quad_control.core.errors import InputError
from quad_control.trajectory.route import RouteOptions, plan
from quad_control.trajectory.waypoints import through


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def circle(times, noise=0.0):
    points = np.column_stack([np.cos(times), np.sin(times), np.ones_like(times)])
    return points + np.random.default_rng(1).normal(0.0, noise, points.shape)


@pytest.mark.parametrize("limits", [BRISK, GENTLE])
@pytest.mark.parametrize("duration", [0.0, 0.1, 3.0, 47.0])
@pytest.mark.parametrize("name", ["hover", "step", "ramp", "circle", "figure8"])
def test_built_in_shapes_are_flyable_for_any_duration(name, duration, limits):
    curve = plan(name, limits, duration=duration).curve
    assert_flyable(curve, limits)
    assert not duration or curve.duration == pytest.approx(duration)


def test_the_figure_of_eight_flies_three_laps_at_full_speed():
    planned = plan("figure8", BRISK)
    times = np.linspace(4.0, 28.0, 333)
    angle = (times - 2.0) * np.pi / 4
    expected = np.column_stack([1.5 * np.sin(angle), 0.75 * np.sin(2 * angle), 1 + 0 * angle, 0 * angle])
    assert planned.curve.sample(times)[:, 0] == pytest.approx(expected, abs=1e-5)
    assert (planned.time_scale, planned.notes) == (1.0, ())


def test_peaks_are_those_of_the_closed_form():
    peaks, rate = plan("circle", BRISK._replace(drag=0.0)).peaks, np.pi / 4
    expected = (rate, np.arctan(rate**2 / 9.81), 0, 0, 1, 1, 1)
    assert peaks == pytest.approx(expected, abs=2e-3)


def test_what_is_too_fast_is_slowed_and_the_limit_named():
    planned = plan("ramp", GENTLE)
    assert planned.time_scale == pytest.approx(1.0 / GENTLE.climb)
    assert "climb" in planned.notes[0]


steps = st.tuples(st.floats(-2, 2), st.floats(-0.9, 0.9), st.floats(-0.5, 0.5), st.floats(-1, 1))


@given(st.lists(steps, min_size=1, max_size=7), st.sampled_from([BRISK, GENTLE]))
def test_waypoints_are_met_without_straying_or_dipping(moves, limits):
    # Each leg has its own length, and turns a little from the one before.
    size, turn, slope, yaw = np.array(moves).T
    legs = np.exp(size)[:, None] * np.column_stack([np.cos(turn.cumsum()), np.sin(turn.cumsum()), slope])
    points = np.column_stack([legs.cumsum(axis=0), yaw])
    curve = through(points, limits)
    assert_flyable(curve, limits)
    assert misses(curve, points).max() < 0.006
    path = positions(curve)[:, :3]
    assert points[:, 2].min() - 1e-4 < path[:, 2].min() <= path[:, 2].max() < points[:, 2].max() + 1e-4
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() <= 1.1 * np.linalg.norm(legs[1:], axis=1).sum()


@pytest.mark.parametrize(
    "points",
    [
        [(1, 2, 3)],
        [(1, 2, 3)] * 3,
        [(0, 0, 1), (1, 0, 1), (1, 0, 1), (2, 0, 1), (9, 0, 1)],
        [(0, 0, 1), (3, 0, 1), (0, 0, 1)],
        [(0, 0, 0.3), (0.1, 0, 3), (0.2, 0, 0.3), (9, 0, 0.3), (9, 0.01, 2)],
    ],
)
@pytest.mark.parametrize("timed", [False, True])
def test_awkward_waypoints_fly(write, points, timed):
    text = table("x,y,z,t", [(*p, 3 * n) for n, p in enumerate(points)]) if timed else table("", points)
    planned = plan(write(text), BRISK)
    assert_flyable(planned.curve, BRISK)
    assert misses(planned.curve, points).max() < 0.006
    assert planned.peaks.lowest == pytest.approx(min(z for _, _, z in points))


def test_a_round_list_is_flown_without_stopping(write):
    curve = plan(write(table("x,y,z", circle(np.linspace(0, 6, 19)))), BRISK).curve
    speeds = np.linalg.norm(curve.sample(np.linspace(1.0, curve.duration - 1.0))[:, 1], axis=1)
    assert speeds.min() > 1.0


def test_timed_waypoints_are_met_on_time_and_a_repeat_waits(write):
    curve = plan(write("t,x,y,z\n10,0,0,1\n13,2,0,1\n18,2,0,1\n21,2,2,2"), BRISK).curve
    expected = [(0, 0, 1), (2, 0, 1), (2, 0, 1), (2, 0, 1), (2, 2, 2)]
    assert curve.sample([0, 3, 4, 8, 11])[:, 0, :3] == pytest.approx(np.array(expected))


def test_dwell_times_are_waited(write):
    source = write("0 0 0 1\n7 2 0 1\n0 4 0 1")
    path = positions(plan(source, BRISK, RouteOptions(columns="dwell,x,y,z")).curve)
    assert np.sum(np.abs(path[:, 0] - 2.0) < 1e-9) * 0.01 == pytest.approx(7.0, abs=0.03)


@pytest.mark.parametrize(
    ("heights", "flown", "note"),
    [
        ((0, 1, 0), (0.2, 1), "raised 2 of 3"),
        ((0, 0, 0), (1, 1), "1.00 m"),
        ((1, -1, 1), (0.2, 2.2), "1.20 m"),
    ],
)
def test_the_ground_is_avoided_and_the_user_told(write, heights, flown, note):
    source = write(table("x,y,z", [(n, 0, z) for n, z in enumerate(heights)]))
    planned = plan(source, BRISK, RouteOptions(frame="enu"))
    assert (planned.peaks.lowest, planned.peaks.highest) == pytest.approx(flown)
    assert note in planned.notes[0]


def test_a_run_up_stays_off_the_ground(write):
    times = np.linspace(0, 2, 41)
    planned = plan(write(table("t,x,y,z", [(t, 3 * t, 0, 0.2 + 1.9 * t) for t in times])), BRISK)
    assert_flyable(planned.curve, BRISK)
    assert positions(planned.curve)[:, 2].min() >= 0.0999
    assert [word in " ".join(planned.notes) for word in ("run-up", "run-out", "lifted")] == [True] * 3


@pytest.mark.parametrize("timed", [False, True])
def test_noise_is_smoothed_rather_than_flown(write, timed):
    times = np.arange(0, 12, 0.01)
    points = circle(times, noise=0.005)
    planned = plan(write(table("x,y,z,t", np.c_[points, times]) if timed else table("x,y,z", points)), BRISK)
    assert_flyable(planned.curve, BRISK)
    assert planned.curve.duration < (
        13.0 if timed else 48.0
    )  # 12 m, at a quarter of a metre a second or more
    assert misses(planned.curve, circle(times[::50])).max() < 0.025
    assert "smoothed" in planned.notes[0]


def test_a_clean_path_that_is_too_fast_keeps_its_shape(write):
    times = np.arange(0, 4, 0.02)
    planned = plan(write(table("t,x,y,z", np.c_[times, circle(4 * times)])), GENTLE)
    assert misses(planned.curve, circle(4 * times[::10])).max() < 0.005
    assert shares(planned.curve, GENTLE)["acceleration"] == pytest.approx(1.0, abs=0.03)


def test_a_flight_past_the_limits_is_refused(write):
    with pytest.raises(InputError, match=r"route.csv: would take \d+ h"):
        plan(write("0,0,1\n0,0,99999"), GENTLE)
    with pytest.raises(InputError, match=r"route.csv: 1200 sharp corners"):
        plan(write("0,0,1\n1,0,1\n" * 600), GENTLE)
    with pytest.raises(InputError, match="--duration"):
        plan("hover", GENTLE, duration=float("nan"))
