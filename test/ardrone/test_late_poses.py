"""Poses that are late, noisy, or stamped by another clock. benchmarks/late_poses.py is the long campaign."""

import math
import random

import pytest
from ardrone.late_poses import PosedLoop, RealFlight, Source, emulated, follow_route
from ardrone.rig import change
from hypothesis import given, settings
from hypothesis import strategies as st

from quad_control.ardrone.clocks import DroneClock, SenderClock
from quad_control.ardrone.estimator import Estimator
from quad_control.ardrone.navdata import Demo, Navdata
from quad_control.ardrone.preflight import Pose
from quad_control.core.vectors import LEVEL, ZERO

QUICK = {"spin_up": 0.1, "climb_time": 0.0}


@pytest.mark.parametrize(
    "source",
    [
        Source(),
        Source(delay=0.2, noise=0.001, angle_noise=0.0),
        Source(delay=0.0, noise=0.001, angle_noise=0.0, offset=-0.15),
        Source(offset=-0.15),
        Source(offset=3600.0, step=-3600.15, change_at=7.0),
        Source(stamped=False),
        Source(rate=100.0, jitter=0.15, offset=-3600.0),
    ],
    ids=["late and noisy", "late", "clock behind", "all three", "clock steps", "no stamps", "out of order"],
)
def test_a_controller_flies_on_an_estimate_within_3_cm(source):
    flight = emulated(source, seed=11, seconds=12.0, wind=1.0, **QUICK)
    assert flight.rms < 0.03
    assert flight.missing < 0.3
    assert flight.estimator.pose_lag == pytest.approx(source.delay - source.jitter, abs=0.03)
    assert flight.estimator.clock_offset == pytest.approx(source.offset + source.step, abs=0.03)


def test_the_real_flight_is_within_3_cm_on_late_noisy_poses_from_any_clock(data):
    flight = RealFlight(data, until=45.0)
    on_time, behind = (flight.replay(Source(offset=offset), seed=11) for offset in (0.0, -3600.0))
    assert on_time.rms < 0.03 and behind.rms < on_time.rms + 0.02
    assert behind.estimator.pose_lag == pytest.approx(0.35, abs=0.03)
    assert max(on_time.missing, behind.missing) < 0.1


def test_navdata_in_bursts_does_not_upset_the_timing():
    assert emulated(Source(), seed=11, seconds=8.0, burst=0.1, **QUICK).rms < 0.03


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_pose_stands_in_for_a_deaf_sonar_and_outlasts_its_return(from_the_start):
    loop = PosedLoop(Source(delay=0.05, noise=0.002), seed=11, sonar_silent=from_the_start, **QUICK)
    loop.take_off()
    change(loop, sonar_silent=True)
    follow_route(loop, 11, 5.0)
    assert loop.estimate.pose_in_use and not loop.estimate.sees_floor
    change(loop, sonar_silent=False)
    loop.run(2.0)
    assert loop.estimate.pose_in_use and loop.estimate.sees_floor
    assert max(error for error, *_ in loop.samples) < 0.06


@pytest.mark.parametrize(("noise", "rate", "passes"), [(0.02, 5, True), (0.02, 200, True), (0.1, 30, False)])
def test_pre_flight_passes_2_cm_of_noise_steadily_and_refuses_10(noise, rate, passes):
    loop = PosedLoop(Source(noise=noise, rate=rate), seed=11)
    verdicts = []
    for _ in range(120):
        loop.run(0.05)
        verdicts.append(loop.estimator.pose_problem(loop.now))
    if passes:
        assert not any(verdicts[verdicts.index(None) :])
    else:
        assert all(verdicts) and "noisy" in verdicts[-1]


def test_a_late_pose_that_stops_is_missing_from_its_last_arrival():
    loop = PosedLoop(Source(), seed=11, **QUICK)
    loop.take_off()
    loop.sender.measure = lambda *_: None
    loop.run(1.35)
    assert loop.estimator.pose_missing(loop.now) == pytest.approx(1.0, abs=0.05)
    assert not loop.estimate.pose_in_use


def test_poses_that_fall_over_a_second_behind_are_refused():
    loop = PosedLoop(Source(delay=0.5), seed=11, **QUICK)
    loop.take_off()
    follow_route(loop, 11, 2.0)
    loop.sender.source = Source(delay=1.3)
    loop.run(4.0)
    assert "after it was measured" in loop.estimator.pose_problem(loop.now)


def test_a_stamp_that_never_changes_is_ignored():
    estimator = Estimator()
    for tick in range(300):
        now = tick / 200
        estimator.external_pose((1.0, 2.0, 0.0), LEVEL, 12.5, now)
        estimator.update(Navdata(0, tick, Demo(2, 50, ZERO, 0.0, ZERO), now), now)
    assert estimator.pose_problem(now) is None and estimator.clock_offset == 0


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    offset=st.floats(-2e9, 2e9),
    step=st.sampled_from([0.0, -0.15, 0.15, -3600.0, 3600.0]),
    drift=st.floats(-5e-4, 5e-4),
    rate=st.sampled_from([5, 30, 200]),
)
def test_stamps_keep_their_true_spacing_across_a_clocks_offset_step_and_drift(offset, step, drift, rate):
    clock, chance, errors = SenderClock(), random.Random(0).random, []
    for count in range(10 * rate):
        time = count / rate
        stamp = time * (1 + drift) + offset + step * (time > 5)
        pose = Pose((time, 0.0, 0.0), LEVEL, stamp, time + 0.3 + 0.004 * chance(), True)
        errors += [placed.time - placed.position[0] for placed in clock.place(pose, airborne=time > 1)]
    assert errors == pytest.approx([0.3] * 10 * rate, abs=0.01)


def test_a_drone_clock_that_loses_time_is_set_again():
    clock = DroneClock()
    for tick in range(400):
        arrival = tick / 200 + 0.4 * (tick > 100)
        clock.advance(1 / 200 if tick else math.inf, arrival)
    assert clock.time == pytest.approx(arrival, abs=0.002)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.floats(), min_size=1, max_size=30), st.booleans())
def test_no_stamps_can_spoil_the_estimate_of_a_drone_that_keeps_still(stamps, airborne):
    estimator = Estimator()
    for tick in range(120):
        now = tick / 50
        estimator.external_pose((1.0, 2.0, 1e-4 * (tick % 2)), LEVEL, stamps[tick % len(stamps)], now)
        demo = Demo(4 if airborne else 2, 50, ZERO, 0.02 * airborne, ZERO)
        estimate = estimator.update(Navdata(int(airborne), tick, demo, now), now)
        assert math.hypot(*estimate.position) < 0.05
