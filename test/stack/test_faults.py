import os
import re
import resource
import signal
import time

import numpy as np
import pytest
from flying import environment, flight_of, fly, quad, running, until

from quad_control.stack.running import fly as fly_from_python

LONG = ("--plant", "builtin", "--speed", 3, "--duration", 600)
BROKEN = """
class Broken:
    time = 0.0

    def update(self, state, reference, dt):
        self.time += dt
        return (5.2, 0, 0, 0) if self.time < 2 else {}
"""


def is_down(flight):
    return flight.statuses[-1].state == "landed" and flight.flown.values[-1, 2] < 0.02


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["missing.csv"], "missing.csv"),
        (["figure9"], "figure8"),
        (["--wind", "gust"], "gusts"),
        (["--wind", "none.csv"], "none.csv"),
        (["--plant", "ardrone"], "--ip"),
        (["--plant", "ardrone", "--ip", "drone"], "four numbers"),
        (["--ip", "127.0.0.1"], "--plant ardrone"),
        (["--plant", "emulator", "ramp"], "fence_radius"),
        (["--plant", "emulator", "--speed", "max"], "real time"),
        (["--plant", "external", "--wind", "gusts"], "--wind"),
        (["--vehicle", "bus"], "bus"),
        (["--params", "none.yaml"], "none.yaml"),
        (["--set", "backstepping.x.kq=1"], "x.kp"),
        (["--set", "backstepping.x.kp=-1"], "between"),
        (["--set", "pid.x.kp=1"], "no pid node"),
        (["--set", "plant.events=5 mas=1"], "mass"),
        (["--set", "speed"], "NODE.NAME=VALUE"),
        (["--seed", "1.5"], "seed"),
        (["--speed", "0"], "speed"),
        (["--duration", "nan"], "duration"),
        (["--namespace", "1st"], "namespace"),
        (["--controller", "mine.py:Nothing"], "mine.py"),
        (["--out", "/dev/null/flight"], "/dev/null/flight"),
        (["--loop"], "--loop"),
    ],
)
def test_bad_input_gets_one_line_that_names_it_and_nothing_flies(tmp_path, words, named):
    done = quad("fly", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert named in done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("node", ["backstepping", "mission", "wind", "recorder"])
def test_when_a_node_dies_the_vehicle_lands_and_the_outcome_names_it(tmp_path, node):
    with running(tmp_path / "out", *LONG) as stack:
        stack.wait_for("following")
        time.sleep(0.7)
        stack.nodes[node].kill()
        result = stack.finish()
    assert (stack.process.returncode, result["outcome"]) == (
        1,
        f"{node.replace('backstepping', 'controller')}_lost",
    )
    flight = flight_of(result)
    assert flight.flown.values[:, 2].max() > 0.9
    assert node == "recorder" or is_down(flight)


def test_a_killed_nodes_shared_memory_is_removed_and_a_living_stacks_is_not(tmp_path):
    def segments(node):
        return [file.path for file in node.open_files() if re.search(r"/fastrtps_\w{16}_el$", file.path)]

    words = ("--plant", "builtin", "--speed", 1, "--duration", 600)
    with running(tmp_path / "a", *words) as one, running(tmp_path / "b", *words) as other:
        for stack in (one, other):
            stack.wait_for("following")
        dead, living = segments(one.nodes["plant"]), segments(other.nodes["plant"])
        one.nodes["plant"].kill()
        one.finish()
        assert [os.path.exists(path) for path in dead + living] == [False, True]
        other.interrupt()
        other.finish()


def test_when_the_plant_dies_the_log_is_kept(tmp_path):
    with running(tmp_path / "out", *LONG) as stack:
        stack.wait_for("following")
        stack.nodes["plant"].kill()
        result = stack.finish()
    assert (result["outcome"], flight_of(result).log.whole) == ("plant_lost", True)


@pytest.mark.parametrize(
    ("ending", "outcome"), [("(float('nan'), 0, 0, 0)", "invalid_command"), ("(0, 0.1, 0, 0)", "crashed")]
)
def test_a_controller_that_goes_wrong_ends_the_flight_with_that_outcome(tmp_path, ending, outcome):
    (tmp_path / "broken.py").write_text(BROKEN.format(ending))
    result = fly(
        tmp_path / "out", "--plant", "builtin", "--controller", f"{tmp_path}/broken.py:Broken", expect=1
    )
    assert result["outcome"] == outcome
    assert is_down(flight_of(result)) == (outcome != "crashed")


@pytest.mark.parametrize("plant", ["builtin", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_ctrl_c_lands_first(tmp_path, plant):
    with running(tmp_path / "out", *LONG, "--plant", plant) as stack:
        stack.wait_for("following")
        stack.interrupt()
        result = stack.finish()
    assert (result["outcome"], is_down(flight_of(result))) == ("interrupted", True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_dead_parent_or_a_closed_terminal_lands_first(tmp_path, number):
    with running(tmp_path / "out", *LONG) as stack:
        stack.wait_for("following")
        stack.process.send_signal(number)
        until(lambda: not stack.survivors())
    flight = flight_of({"log": tmp_path / "out"})
    assert (flight.outcome[0], is_down(flight), (tmp_path / "out/report.html").exists()) == (
        "interrupted",
        True,
        True,
    )


def test_a_stall_of_every_node_changes_nothing(tmp_path):
    with running(tmp_path / "out", "hover", "--plant", "builtin", "--speed", 3) as stack:
        stack.wait_for("following")
        for action in ("suspend", "resume"):
            for node in stack.nodes.values():
                getattr(node, action)()
            time.sleep(1.5 * (action == "suspend"))
        result = stack.finish()
    assert result["outcome"] == "completed"
    assert set(np.diff(flight_of(result).odom.stamps)) == {10**7}


def test_a_full_disk_ends_in_a_landing_and_a_readable_log(tmp_path):
    with running(tmp_path / "out", *LONG) as stack:
        stack.wait_for("following")
        size = (tmp_path / "out/flight.mcap").stat().st_size + 100_000
        stack.nodes["recorder"].rlimit(resource.RLIMIT_FSIZE, (size, size))
        result = stack.finish()
    assert result["outcome"] == "log_failed"
    assert len(flight_of(result).odom.stamps) > 100


def test_python_callers_get_the_same_result_and_never_lose_an_earlier_one(tmp_path, monkeypatch):
    for name, value in environment().items():
        monkeypatch.setenv(name, value)
    options = {"trajectory": "hover", "plant": "builtin", "duration": 1, "out": tmp_path / "run"}
    first, second = fly_from_python("fly", options), fly_from_python("fly", options)
    assert (first["log"], second["log"]) == (
        str(tmp_path / "run/flight.mcap"),
        str(tmp_path / "run-2/flight.mcap"),
    )
    assert first["rms_error_m"] == second["rms_error_m"] < 0.01
