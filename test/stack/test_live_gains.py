"""Gains changed in flight, through the real nodes."""

import pytest
from flying import flight_of, fly, probe, quad, running
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient

BUILTIN = ("--plant", "builtin")
ENDLESS = ("hover", *BUILTIN, "--speed", 2, "--duration", 600)


def load(remote, node, values):
    """What `ros2 param load` sends. It returns which parameters were set."""
    client, futures = AsyncParameterClient(remote.ros, node), []
    parameters = [Parameter(name, value=value) for name, value in values.items()]
    assert remote.wait(client.services_are_ready, 120)
    # A reply is lost if it leaves before its way back is matched.
    assert remote.wait(
        lambda: any(future.done() for future in futures),
        120,
        lambda: futures.append(client.set_parameters(parameters)),
    )
    results = next(future for future in futures if future.done()).result().results
    return [name for name, result in zip(values, results, strict=True) if result.successful]


def test_ten_times_the_mass_is_refused_and_the_flight_goes_on(tmp_path):
    with running(tmp_path / "out", *ENDLESS) as stack:
        stack.wait_for("following")
        answer = stack.quad("param", "set", "backstepping", "model.mass", "4.81", expect=2)
        assert "10 times the vehicle's 0.481 kg" in answer
        stack.interrupt()
        result = stack.finish()
    assert result["max_error_m"] < 0.05
    assert any("refused to set model.mass" in notice.text for notice in flight_of(result).notices)


def test_69_times_the_pids_gain_is_refused_and_a_file_is_judged_as_a_whole(tmp_path):
    with running(tmp_path / "out", *ENDLESS, "--controller", "pid") as stack, probe(stack) as remote:
        stack.wait_for("following")
        assert "x would oscillate" in stack.quad("param", "set", "pid", "x.kp", "45", expect=2)
        assert load(remote, "pid", {"x.ki": 1.6}) == []
        good = {"format_version": 1, "x.ki": 1.6, "x.kp": 1.5, "x.kd": 0.9}
        assert load(remote, "pid", good) == list(good)
        assert load(remote, "pid", {"format_version": 1, "y.kp": 0.7, "z.kp": 50.0}) == ["format_version"]
        flying = remote.parameters("pid").values()
        assert (flying["x.ki"], flying["y.kp"]) == (1.6, pytest.approx(0.652, abs=0.001))
        stack.interrupt()
        stack.finish()


def test_a_harmful_event_is_reverted_with_the_reason_and_the_parameter_goes_back(tmp_path):
    words = ("hover", *BUILTIN, "--duration", 10, "--wind", "steady")
    notices = flight_of(fly(tmp_path, *words, "--set", "backstepping.events=6 max_tilt=0.08")).notices
    assert [notice.changes for notice in notices if notice.changes] == [{"max_tilt": 0.08}, {"max_tilt": 0.8}]
    assert any(notice.text.startswith("reverted max_tilt from 0.08 to 0.8, because") for notice in notices)
    assert not any("wind" in notice.text for notice in notices)


def test_an_unstable_event_is_refused_before_the_flight_unless_a_simulation_asks_for_it(tmp_path):
    words = ("hover", *BUILTIN, "--duration", 6, "--set", "backstepping.events=4 model.mass=4.81")
    done = quad("fly", *words, cwd=tmp_path)
    assert done.returncode == 2 and "guard_gains=false" in done.stderr
    result = fly(tmp_path, *words, "--set", "backstepping.guard_gains=false", expect=1)
    assert not any("wind" in notice.text for notice in flight_of(result).notices)
