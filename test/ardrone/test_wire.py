import json
import math
import struct

import pytest
from ardrone.wind_flight import option, sealed
from hypothesis import given
from hypothesis import strategies as st
from pyardrone import at as their_at
from pyardrone.navdata import NavData

from quad_control.ardrone import at, navdata
from quad_control.ardrone.emulator import EmulatorSettings
from quad_control.ardrone.emulator.drone import Drone
from quad_control.ardrone.estimator import Estimator
from quad_control.ardrone.navdata import Demo, Imu, Navdata

CAPTURES = [
    "node_2012_full",
    "node_2014_full_fw248",
    "uavpilot_demo_flying",
    "arbdrone_bootstrap",
    "arbdrone_v1_full",
]


def flipped(vector, unit):
    return pytest.approx((vector[0] * unit, -vector[1] * unit, -vector[2] * unit))


@pytest.mark.parametrize("name", CAPTURES)
def test_real_packets_decode_to_their_expected_values(data, name):
    got = navdata.decode((data / f"ardrone/{name}.bin").read_bytes())
    want = json.loads((data / f"ardrone/{name}.json").read_text())
    assert (got.state, got.sequence) == (want["state"], want["sequence"])
    assert (got.demo is not None, got.imu is not None) == ("demo" in want, "phys_measures" in want)
    if demo := want.get("demo"):
        assert got.demo[:2] == (demo["ctrl_major"], demo["battery_percent"])
        assert got.demo.angles == flipped(
            [demo[f"{n}_mdeg"] for n in ("phi", "theta", "psi")], math.pi / 180e3
        )
        assert got.demo.velocity == flipped([demo[f"v{axis}_mm_s"] for axis in "xyz"], 1e-3)
        assert got.demo.altitude == demo["altitude_mm"] / 1000
    if "time" in want:
        assert got.time == pytest.approx(
            want["time"]["seconds"] + want["time"]["microseconds"] / 1e6, abs=1e-7
        )
        assert got.imu.acceleration == flipped(want["phys_measures"]["accs_mg"], 9.81e-3)
        assert got.imu.rates == flipped(want["phys_measures"]["gyros_deg_s"], math.pi / 180)
        assert got.voltage == want["raw_measures"]["vbat_mv"] / 1000
        assert list(got.motors) == want["pwm"]["motors"]
        assert got.sonar == want["altitude"]["altitude_raw_mm"] / 1000
    if "wind" in want:
        assert got.pressure == want["pressure_raw"]["pressure_pa"]
        assert list(got.magnetometer) == want["magneto"]["mx_my_mz"]
        assert got.wind_speed == want["wind"]["speed_m_s"]


def test_a_real_packet_that_is_cut_or_corrupted_anywhere_is_refused(data):
    packet = (data / "ardrone/uavpilot_demo_flying.bin").read_bytes()
    for index in range(len(packet)):
        assert navdata.decode(packet[:index]) is None
        if index not in (len(packet) - 6, len(packet) - 5):  # the checksum's own size is not summed
            assert navdata.decode(packet[:index] + bytes([packet[index] ^ 1]) + packet[index + 1 :]) is None


@given(st.binary(max_size=300))
def test_no_bytes_crash_the_parsers(noise):
    at.parse(noise)
    for packet in (noise, sealed(0, 1)[:16] + noise, sealed(0, 1, noise)):
        navdata.decode(packet)


BODIES = st.tuples(st.sampled_from([0, 0, 1, 2, 3, 9, 10, 21, 22, 23, 28]), st.binary(max_size=60))


@given(st.lists(st.lists(BODIES, max_size=5), max_size=10))
def test_nonsense_with_a_good_checksum_leaves_the_estimate_finite(stream):
    estimator = Estimator()
    for number, bodies in enumerate(stream):
        options = b"".join(option(tag, max(len(body) + 4, 44 * (tag == 0)), body) for tag, body in bodies)
        if estimate := estimator.update(navdata.decode(sealed(1, number, options)), number * 0.005):
            assert all(math.isfinite(value) for part in estimate[:4] for value in part)


def test_a_reading_that_is_not_a_number_counts_as_missing():
    demo = option(0, 148, struct.pack("<II3f", 4 << 16, 50, 0, math.nan, 0))
    assert navdata.decode(sealed(1, 1, demo)).demo is None


def test_an_independent_decoder_reads_what_the_emulator_writes():
    demo = Demo(3, 76, (0.1, 0.2, 0.3), 1.5, (0.5, 0.25, 0.0))
    ours = Navdata(0x21, 7, demo, 2049.5, Imu((0.0, 0.0, 9.81), (0.0, 0.0, math.pi)))
    theirs = NavData(navdata.encode(ours, range(27)))
    assert (theirs.demo.phi, theirs.demo.theta, theirs.demo.psi) == pytest.approx(
        (5729.6, -11459, -17189), 1e-4
    )
    assert (theirs.demo.altitude, theirs.demo.vx, theirs.demo.vy) == (1500, 500, -250)
    assert theirs.time.time == 1 << 21 | 500_000


def test_faults_are_named_in_words(data):
    state = navdata.decode((data / "ardrone/arbdrone_bootstrap.bin").read_bytes()).state
    assert {"the drone tilted too far", "emergency: the motors are off"} < set(navdata.faults(state))


def test_commands_are_the_bytes_that_other_clients_send():
    assert at.encode([at.pcmd((0.5, 0.25, 0.1, 0.8)), at.ref(True), at.ref(False, True)], 4) == (
        b"AT*PCMD=4,1,-1098907648,-1090519040,1036831949,-1085485875\rAT*REF=5,290718208\rAT*REF=6,290717952\r"
    )
    assert at.encode([at.pcmd((0.0, -0.0, 1e-60, 0.0))], 1) == b"AT*PCMD=1,1,0,0,0,0\r"
    assert at.encode([at.config("a:b", "TRUE")], 3) == their_at.CONFIG("a:b", True)._pack(3)


@given(st.tuples(*[st.floats()] * 4))
def test_only_finite_values_in_range_reach_the_wire(sticks):
    flags, *words = at.pcmd(sticks).arguments
    assert all(abs(value) <= 1 for value in struct.unpack("<4f", struct.pack("<4i", *words)))
    assert flags == all(map(math.isfinite, sticks))


def test_malformed_commands_are_skipped_and_an_oversized_datagram_is_discarded():
    datagram = b'AT*REF=x\rAT*FTRIM=2,\rAT*CONFIG=3,"a,b","c"\rAT*REF=4,512'
    assert at.parse(datagram) == [(2, ("FTRIM", ())), (3, ("CONFIG", ("a,b", "c")))]
    assert at.parse(b"AT*COMWDG=1\r" * 100) == []


NAMES = st.sampled_from(["REF", "PCMD", "PCMD_MAG", "CONFIG", "CTRL", "FTRIM", "LED"])
WORDS = st.integers(-(10**10), 10**10) | st.sampled_from(
    ["control:control_yaw", "general:navdata_options", "nan"]
)


@given(st.lists(st.builds(at.Command, NAMES, st.lists(WORDS, max_size=7).map(tuple)), max_size=8))
def test_no_command_crashes_the_emulator(commands):
    drone = Drone(EmulatorSettings(spin_up=0.0))
    drone.send_commands(at.encode(commands, 1))
    drone.tick()
    assert all(map(math.isfinite, drone.body.position))
