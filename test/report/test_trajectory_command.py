import math
from pathlib import Path

import pytest


@pytest.fixture
def route(tmp_path):
    def write(text):
        (tmp_path / "route.csv").write_text(text)
        return "route.csv"

    return write


def test_it_shows_the_file_as_it_was_read(quad, route):
    result = quad("trajectory", route("t,x [cm],y [cm],z [cm]\n0,0,0,100\n4,200,0,100\n"), "--at", 1)
    assert result["waypoints"] == [[0, 0, 1], [2, 0, 1]]
    assert (result["duration_s"], result["time_scale"]) == (4, 1)
    assert result["position"] == pytest.approx([0.5, 0, 1])
    assert "Speed and tilt" in Path(result["report"]).read_text()


def test_the_circles_peaks_match_the_closed_form(quad):
    peaks = quad("trajectory", "circle", "--no-page")["peaks"]
    assert (peaks["speed"], peaks["radius"]) == pytest.approx((math.tau / 8, 1), rel=1e-3)


def test_a_route_that_is_too_fast_is_slowed_more_for_cmd_vel(quad, route):
    file = route("t,x,y,z\n0,0,0,1\n1,10,0,1\n")
    by_wrench, by_sticks = (
        quad("trajectory", file, "--no-page", "--controller", name) for name in ("backstepping", "pid")
    )
    assert 10 / 4 < by_wrench["time_scale"] < by_sticks["time_scale"]  # 10 m/s on average, and 4 allowed
    assert by_sticks["flown_s"] == pytest.approx(by_sticks["time_scale"])


def test_a_route_outside_the_fence_is_reported_and_not_refused(quad, route):
    file = route("x,y,z\n0,0,1\n5,0,1\n")
    assert quad("trajectory", file, "--no-page")["inside_fence"]
    assert not quad("trajectory", file, "--plant", "ardrone")["inside_fence"]
    assert not quad("trajectory", file, "--no-page", "--set", "plant.fence_radius=4")["inside_fence"]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("t,x,y,z\n0,0,0,1\n4,1,0,1\n", ["--at", "5"], "--at"),
        ("t,x,y,z\n0,0,0,1\n4,1,0,1\n", ["--at", "nan"], "--at"),
        ("x,y,z\n0,0,1\n1,0,1\n", ["--at", "1"], "no times"),
        ("0,0,1,0\n1,0,1,0\n", [], "--columns"),
    ],
)
def test_bad_input_is_named_and_leaves_no_page(quad, route, tmp_path, text, flags, cause):
    assert cause in quad("trajectory", route(text), *flags, expect=2)
    assert not list(tmp_path.rglob("*.html"))
