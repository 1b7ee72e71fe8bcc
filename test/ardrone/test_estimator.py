import math
import random

import numpy as np
import pytest
from ardrone import wind_flight
from ardrone.rig import FORWARD, black_out, connected, error, hovering, reach
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from quad_control.ardrone.closed_loop import ClosedLoop, perfect_mocap
from quad_control.ardrone.estimator import Estimator, from_angles
from quad_control.ardrone.navdata import Demo, Navdata, decode
from quad_control.core.vectors import heading

NED = Rotation.from_euler("x", 180, degrees=True)
Y_UP = Rotation.from_euler("x", -90, degrees=True)


def lab(frame=None, body_axes=None, scale=1.0, origin=(0.0, 0.0, 0.0), noise=0.0003):
    """Motion capture whose world, and perhaps whose rigid body, has other axes."""
    frame, body_axes = frame or Rotation.identity(), body_axes or Rotation.identity()
    matrix, gauss = frame.as_matrix(), random.Random(0).gauss

    def mocap(body):
        position = (matrix @ body.position + origin + [gauss(0, noise) for _ in range(3)]) * scale
        attitude = frame * Rotation.from_quat(body.attitude) * body_axes.inv()
        return tuple(position.tolist()), tuple(attitude.as_quat().tolist())

    return mocap


def fly(loop, seconds, sticks=None):
    """The largest error, and the largest step that the estimate made beyond the drone's."""
    worst = jump = 0.0
    offset = np.subtract(loop.estimate.position, loop.drone.body.position)
    for _ in range(round(seconds * 100)):
        t = loop.now
        loop.command(sticks or (0.6 * math.cos(t), 0.5 * math.cos(1.6 * t), 0.4 * math.sin(2 * t), 0.2))
        loop.run(0.01)
        offset, before = np.subtract(loop.estimate.position, loop.drone.body.position), offset
        worst, jump = max(worst, error(loop)), max(jump, math.dist(offset, before))
    return worst, jump


def climb_error(estimates, times, mocap):
    climb = np.interp(times, mocap["t_s"], savgol_filter(mocap["z_m"], 15, 2, deriv=1, delta=1 / 120))
    return np.std([estimate.velocity[2] for estimate in estimates] - climb)


def test_angles_become_the_right_quaternion():
    assert from_angles(0.1, -0.2, 2.5) == pytest.approx(
        Rotation.from_euler("ZYX", [2.5, -0.2, 0.1]).as_quat()
    )


def test_climb_rate_and_heading_follow_the_real_motion_capture(data):
    rows, mocap = wind_flight.load(data)
    estimator, times = Estimator(), rows["t_s"]
    estimates = [estimator.update(decode(packet), 0.0) for packet in wind_flight.packets(rows)]
    assert climb_error(estimates, times, mocap) < 0.04
    yaw = np.interp(times, mocap["t_s"], mocap["yaw_deg"] - mocap["yaw_deg"][0])
    assert np.abs(np.degrees([heading(estimate.orientation) for estimate in estimates]) - yaw).max() < 4
    assert {e.position for e, t in zip(estimates, times, strict=True) if t < 10} == {(0, 0, 0)}


def test_the_real_motion_capture_is_never_rejected_and_holds_the_error_to_2_cm(data):
    rows, mocap = wind_flight.load(data)
    estimator, times, poses, estimates = Estimator(), rows["t_s"], mocap.tolist()[::-1], []
    for now, packet in zip(times.tolist(), wind_flight.packets(rows), strict=True):
        while poses and poses[-1][0] <= now:
            time, x, y, z, *angles = poses.pop()
            estimator.external_pose((x, y, z), from_angles(*map(math.radians, angles)), time)
        estimates.append(estimator.update(decode(packet), now))
        assert now < 7.5 or estimator.pose_problem(now) is None
    positions = [estimate.position for estimate in estimates]
    assert np.linalg.norm(positions - wind_flight.truth(mocap, times), axis=1).max() < 0.02
    assert climb_error(estimates, times, mocap) < 0.02


def test_without_the_imu_or_the_clock_it_still_follows_the_real_flight(data):
    rows, mocap = wind_flight.load(data)
    rows, estimator = rows[::13], Estimator()
    packets = (decode(packet)._replace(time=None) for packet in wind_flight.packets(rows, imu=False))
    positions = [estimator.update(*pair).position for pair in zip(packets, rows["t_s"], strict=True)]
    assert np.linalg.norm(positions - wind_flight.truth(mocap, rows["t_s"]), axis=1).max() < 0.5


def test_it_does_not_drift_on_the_ground_before_between_or_after_a_reboot():
    loop = connected(spin_up=3, gyro_bias=1)
    loop.run(1)
    loop.protocol.takeoff(loop.now)
    loop.run(2.9)
    assert loop.estimate[:2] == ((0, 0, 0), (0, 0, 0))
    reach(loop, "flying")
    loop.run(1, (0.5, 0, 0, 1))
    loop.protocol.land()
    reach(loop, "landed")
    loop.run(1)
    parked = loop.estimate
    loop.drone.reboot()
    loop.run(3)
    assert loop.status().configured
    assert loop.estimate.position == pytest.approx((*parked.position[:2], 0), abs=1e-3)
    assert heading(loop.estimate.orientation) == pytest.approx(heading(parked.orientation), abs=1e-3)


def test_a_sonar_step_that_stays_is_believed_only_slowly():
    estimator, heights = Estimator(), []
    for tick in range(2600):
        demo = Demo(4, 50, (0, 0, 0), 1.0 if tick < 200 else 1.5, (0, 0, 0))
        heights.append(estimator.update(Navdata(1, tick, demo, tick / 200), 0.0).position[2])
    assert (heights[199], heights[-1]) == pytest.approx((1.0, 1.5), abs=0.01)
    assert np.abs(np.diff(heights)).max() * 200 < 0.1


@pytest.mark.parametrize("faults", [{"speed_reading": 0.77}, {"delay": 0.13, "loss": 0.2, "reorder": 0.1}])
def test_a_pose_in_any_level_frame_holds_the_error_under_4_cm(faults):
    loop = hovering(mocap=lab(Rotation.from_euler("z", 2.0), origin=(3, -2, 0.1)), **faults)
    assert fly(loop, 8)[0] < 0.04
    assert loop.estimator.pose_missing(loop.now) < 0.1


@pytest.mark.parametrize(
    ("mocap", "words"),
    [
        (None, "no external pose"),
        (lab(scale=1000, origin=(0.4, 0.2, 0.05)), "millimetres"),
        (lab(scale=1000), "millimetres"),
        (lab(Y_UP), "y up"),
        (lab(NED), "NED"),
        (lab(NED, NED, origin=(0, 0, -0.8)), "NED"),
        (lambda body: (body.position, (0.0, 0.0, 0.0, 0.0)), "quaternion"),
        (lambda body: (body.position, (1.0, 0.0, 0.0, 0.0)), "x, y, z, w"),
        (lambda body: ((math.nan, 0.0, 0.0), body.attitude), "finite"),
    ],
)
def test_pre_flight_refuses_wrong_units_and_axes(mocap, words):
    loop = connected(mocap=mocap)
    loop.run(1)
    assert words in loop.estimator.pose_problem(loop.now)
    assert loop.estimate.position == (0, 0, 0)


@pytest.mark.parametrize(
    "mocap",
    [
        lab(NED, NED),
        lab(Y_UP, Y_UP),
        lab(scale=1000, noise=0),
        lab(scale=3.28),
        lab(scale=0.3),
        lab(body_axes=Rotation.from_euler("z", 90, degrees=True)),
        lambda body: (body.position, (0.0, 0.0, 0.0, 1.0)),
    ],
    ids=["NED", "y up", "millimetres", "feet", "too small", "nose sideways", "no orientation"],
)
def test_a_fault_that_rest_hides_is_caught_in_flight_without_a_jump(mocap):
    loop = hovering(mocap=mocap)
    worst, jump = fly(loop, 5, (0.3, 0.0, 0.0, 0.3))
    assert loop.estimator.pose_missing(loop.now) > 1 and loop.estimator.pose_problem(loop.now)
    assert worst < 1.0 and jump < 0.01
    assert loop.estimate.position[2] == pytest.approx(loop.drone.body.position[2], abs=0.05)


@pytest.mark.parametrize("fault", ["frozen", "jumping", "lost", "not finite"])
def test_a_pose_that_fails_is_dropped_without_a_jump_and_taken_back(fault):
    loop = hovering(mocap=perfect_mocap)
    fly(loop, 1)
    last = perfect_mocap(loop.drone.body)
    loop.mocap = {
        "frozen": lambda _: last,
        "jumping": lab(origin=(1.0, 0.0, 0.0)),
        "lost": None,
        "not finite": lambda body: ((math.inf, 0.0, 0.0), body.attitude),
    }[fault]
    worst, jump = fly(loop, 2)
    assert loop.estimator.pose_missing(loop.now) == pytest.approx(2, abs=0.3)
    assert loop.estimator.pose_problem(loop.now)
    assert worst < 0.25 and jump < 0.01
    loop.mocap = perfect_mocap
    assert fly(loop, 1)[1] < 0.01
    assert error(loop) < 0.02 and loop.estimator.pose_problem(loop.now) is None


def test_the_pose_recovers_the_distance_flown_in_a_blackout():
    loop = hovering(mocap=perfect_mocap)
    loop.run(2, FORWARD)
    black_out(loop, 3)
    loop.run(1)
    assert error(loop) < 0.03 and loop.estimator.pose_problem(loop.now) is None


def test_a_restarted_bridge_aligns_the_pose_in_the_air():
    loop = ClosedLoop(hovering().drone, mocap=lab(Rotation.from_euler("z", 1.0), origin=(3, 1, 0)))
    loop.run(1)
    assert fly(loop, 3)[0] < 0.06 and loop.estimator.pose_problem(loop.now) is None


def test_a_drone_carried_between_flights_is_followed_before_the_next():
    loop = hovering(mocap=perfect_mocap)
    loop.protocol.land()
    reach(loop, "landed")
    loop.run(1)
    loop.drone.simulator.reset(loop.drone.body._replace(position=(1.0, 0.0, 0.0)))
    loop.run(0.1)
    loop.take_off()
    assert error(loop) < 0.02
