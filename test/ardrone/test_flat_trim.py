import math

import pytest
from ardrone import wind_flight
from ardrone.rig import TAKE_OFF, black_out, bridge, change, hovering, reach

from quad_control.ardrone.closed_loop import ClosedLoop
from quad_control.ardrone.flat_trim import FlatTrim
from quad_control.ardrone.navdata import decode
from quad_control.core.euler import tilt_of


def trims(loop, since=0.0):
    return [when for when, command in loop.drone.wire if command.name == "FTRIM" and when >= since]


def lean(loop):
    """The true pitch in degrees, with the sticks centred."""
    loop.run(1.5, (0.0, 0.0, 0.0, 0.0))
    return math.degrees(math.asin(tilt_of(loop.drone.body.attitude).sin_pitch))


def land(loop):
    loop.protocol.land()
    reach(loop, "landed")


@pytest.mark.parametrize("demo_mode", [False, True])
def test_it_trims_just_before_the_first_take_off_and_not_on_connecting(demo_mode):
    loop = bridge({"navdata_demo": demo_mode})
    loop.run(6)
    assert not trims(loop)
    loop.take_off()
    launch = next(when for when, command in loop.drone.wire if command == ("REF", (TAKE_OFF,)))
    assert trims(loop) and all(0.4 < launch - when < 1 for when in trims(loop))
    assert not loop.status().notes


def test_it_trims_once_for_each_start_up_of_the_drone():
    loop = hovering()
    start = loop.now
    land(loop)
    black_out(loop, 3)
    loop.take_off()
    land(loop)
    assert not trims(loop, start)
    loop.drone.reboot()
    loop.run(1)
    loop.take_off()
    assert trims(loop, start)


@pytest.mark.parametrize("loss", [0.0, 0.2])
def test_the_trim_removes_a_tilt_error(loss):
    assert lean(hovering(tilt_error=2, loss=loss)) == pytest.approx(0, abs=0.1)


def test_beyond_three_degrees_it_advises_and_flies_untrimmed():
    loop = hovering(tilt_error=4)
    assert not trims(loop) and lean(loop) == pytest.approx(-4, abs=0.1)
    (advice,) = loop.status().notes
    assert "leans 4.0°" in advice and "quad flattrim" in advice


def test_a_slope_is_not_taken_for_level():
    loop = hovering(slope=-6)
    assert not trims(loop) and lean(loop) == pytest.approx(0, abs=0.1)


def test_the_users_trim_is_kept_and_on_a_slope_it_leaves_a_bias():
    loop = bridge(slope=5)
    loop.run(1)
    assert loop.protocol.flat_trim(loop.now) is None
    loop.run(0.5)
    change(loop, slope=3)
    start = loop.now
    loop.take_off()
    assert not trims(loop, start) and not loop.status().notes
    assert lean(loop) == pytest.approx(5, abs=0.1)


def test_a_take_off_waits_for_the_users_trim():
    loop = bridge(tilt_error=8)
    loop.run(3)
    loop.protocol.flat_trim(loop.now)
    assert "trim" in loop.protocol.takeoff(loop.now)
    loop.take_off()
    assert lean(loop) == pytest.approx(0, abs=0.1)


def rock(loop, seconds):
    """Asks for a take-off while someone holds the drone."""
    for _ in range(round(seconds * 40)):
        change(loop, slope=1.5 * math.sin(5 * loop.now))
        loop.run(0.025)
        loop.protocol.takeoff(loop.now)
    change(loop, slope=0)


def test_it_waits_until_the_drone_has_been_still_for_a_second():
    loop = bridge()
    rock(loop, 3.5)
    put_down = loop.now
    loop.take_off()
    assert 1 <= trims(loop)[0] - put_down < 2


def test_a_drone_that_is_never_still_is_not_trimmed():
    loop = bridge()
    rock(loop, 7)
    reach(loop, "flying")
    assert not trims(loop) and "still" in loop.status().notes[0]


def test_a_blackout_does_not_count_as_stillness():
    loop = bridge()
    loop.run(3)
    black_out(loop, 0.5)
    seen = loop.now
    loop.take_off()
    assert trims(loop)[0] - seen >= 1


def test_a_drone_in_the_air_is_never_trimmed_nor_one_that_was_adopted():
    drone = hovering().drone
    loop, start = ClosedLoop(drone), drone.time
    loop.take_off()
    assert "landed" in loop.protocol.flat_trim(loop.now)
    land(loop)
    loop.take_off()
    assert not trims(loop, start)


def test_the_real_drone_at_rest_is_still_enough(data):
    """The recording has only 0.9 s before the motors start, so it is played twice."""
    rows, trim = wind_flight.load(data)[0], FlatTrim()
    packets = [decode(packet) for packet in wind_flight.packets(rows[rows["t_s"] < 7.5])] * 2
    for tick, packet in enumerate(packets):
        trim.see(tick / 200, packet)
    trim.before_takeoff(now := len(packets) / 200)
    assert trim.commands(now) == [("FTRIM", ())]
