import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quad_control.control.pid import default_pid
from quad_control.core.errors import InputError
from quad_control.core.events import parse_events
from quad_control.core.files import new_folder
from quad_control.core.parameter_files import parameters_text, read_parameters
from quad_control.core.parameters import updated, values
from quad_control.stack.session import NODES
from quad_control.vehicle.airframe import Vehicle

PID = default_pid(Vehicle())


@pytest.mark.parametrize(
    ("typed", "meant"), [(2, 2.0), ("2", 2.0), ("1e-3", 0.001), (" +.5 ", 0.5), ("010", 10.0)]
)
def test_a_float_may_be_typed_in_any_spelling(typed, meant):
    kp = updated(PID, {"x.kp": typed}).x.kp
    assert (kp, type(kp)) == (meant, float)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x.kpp": 1}, "did you mean 'x.kp'"),
        ({"x.kp": -1}, "x.kp must be between 0 and 50"),
        ({"x.kp": "nan"}, "x.kp must be between"),
        ({"x.kp": "0,5"}, "decimals with a point"),
        ({"x.kp": True}, "must be a number"),
        ({"x.kp": [1, 2]}, "takes one value"),
        ({"feedforward": "maybe"}, "true or false"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(change, message):
    with pytest.raises(InputError, match=message):
        updated(PID, change)


@given(st.floats(0, 50), st.text(st.characters(exclude_categories=["Cs", "Cc"])))
def test_a_saved_file_reads_back_exactly(tmp_path_factory, kp, text):
    path = tmp_path_factory.mktemp("saved") / "gains.yaml"
    gains = updated(PID, {"x.kp": kp})
    path.write_text(parameters_text({"pid": values(gains), "wind": {"file": text}}))
    read = read_parameters(str(path), NODES)
    assert updated(PID, read["pid"]) == gains
    assert read["wind"] == {"file": text}


@pytest.mark.parametrize(
    "text",
    [
        "pid:\n  ros__parameters:\n    x.kp: 2\n",
        "\ufeff/drone/pid:\r\n  ros__parameters:\r\n\r\n    X: {KP: 2.0}\r\n"
        "    use_sim_time: false\r\n    stack: {seed: 4}\r\n",
        "/**:\n  pid:\n    ros__parameters: {x.kp: 2e0, format_version: 1}\n",
    ],
)
def test_ros_parameter_files_are_read_in_each_of_their_forms(tmp_path, text):
    (tmp_path / "p.yaml").write_bytes(text.encode())
    assert updated(PID, read_parameters(str(tmp_path / "p.yaml"), NODES)["pid"]).x.kp == 2.0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pid:\n  x.kp: 2\n", "not under a node's 'ros__parameters'"),
        ("pdi:\n  ros__parameters: {x.kp: 2}\n", "did you mean 'pid'"),
        ("pid:\n  ros__parameters:\n    x.kp: 2\n    x.kp: 3\n", "line 4.*twice"),
        ("pid:\n  ros__parameters:\n    x.kp: 2\n    x: {kp: 3}\n", "twice"),
        ("pid:\n  ros__parameters: {format_version: 2}\n", "format_version is 2"),
        ("pid:\n\tros__parameters:\n", "line 2: not valid YAML"),
        ("a: &a [*a]\n", "not valid YAML"),
        ("", "holds 'NODE:'"),
    ],
)
def test_a_bad_parameter_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=f"p.yaml.*{message}"):
        read_parameters(str(tmp_path / "p.yaml"), NODES)


@given(st.text("pid:ros_amet \n-[]{}&*!|>'\"#,.0123", max_size=60))
def test_no_text_crashes_the_parameter_reader_or_the_event_parser(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("any") / "p.yaml"
    path.write_text(text)
    with contextlib.suppress(InputError):
        assert isinstance(read_parameters(str(path), NODES), dict)
    with contextlib.suppress(InputError):
        assert all(event.changes for event in parse_events(text))


def test_events_run_in_order_of_time():
    assert parse_events("15 mass=0.5; 2.5 mass=0.6 rotor.lag=0.03;") == [
        (2.5, {"mass": "0.6", "rotor.lag": "0.03"}),
        (15, {"mass": "0.5"}),
    ]


def test_an_earlier_runs_folder_is_never_used_again(tmp_path):
    assert [new_folder(tmp_path / "run", "params.yaml").name for _ in range(3)] == ["run", "run-2", "run-3"]
