from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from quad_control.core.errors import InputError
from quad_control.experiments.sweep.file import read_sweep
from quad_control.experiments.sweep.plan import Plan


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "sweep.yaml").write_text(text)
        return read_sweep(tmp_path / "sweep.yaml")

    return written


def test_a_grid_holds_every_combination(read):
    sweep = read("wind:\n  speed: {from: 0, to: 1, steps: 3}\nMass: [4e-1]\nseeds: 2\n")
    assert (sweep.varied, sweep.fixed) == (["wind.speed", "seed"], {"plant.mass": 0.4})
    assert sweep.conditions == [(0, 0), (0, 1), (0.5, 0), (0.5, 1), (1, 0), (1, 1)]


def test_a_random_sample_is_uniform_and_repeats(read):
    text = "samples: 2000\nmass: {from: 0.4, to: 0.6}\ndelay: {from: 0.001, to: 0.1, log: true}\n"
    mass, delay, seeds = np.transpose(read(text).conditions)
    assert stats.kstest(mass, stats.uniform(0.4, 0.2).cdf).pvalue > 0.01
    assert stats.kstest(delay, stats.loguniform(0.001, 0.1).cdf).pvalue > 0.01
    assert len(set(seeds)) == 2000
    assert read(text).conditions == read(text).conditions != read(text + "sample_seed: 1").conditions


def test_names_mean_what_they_mean_in_quad_fly(read, tmp_path):
    (tmp_path / "stiff.yaml").write_text("pid:\n  ros__parameters:\n    x.kp: 2\n    y.kp: 2\n")
    text = "controller: pid\nparams: [none, stiff.yaml]\npid.y.kp: 3\nwind.speed: 3\nmass: 0.6\ndelay: 0.05\n"
    plan = Plan(read(text))
    assert list(plan.sweep.contestants) == ["pid", "pid stiff"]
    flight = plan.entries[1].flight
    assert (flight.gains.x.kp, flight.gains.y.kp) == (2, 3)
    assert (flight.airframe.mass, flight.airframe.sensor.delay) == (0.6, 0.05)
    assert (flight.wind.model, flight.wind.speed) == ("steady", 3)


def test_a_route_too_fast_for_one_contestant_is_slowed_for_all(read, tmp_path):
    (tmp_path / "dash.csv").write_text("t,x,y,z\n0,0,0,1\n2,3,0,1\n")
    alone = Plan(read("trajectory: dash.csv\n"))
    both = Plan(read("trajectory: dash.csv\ncontroller: [backstepping, pid]\n"))
    first, second = map(both.route, both.entries)
    assert first.time_scale == second.time_scale > alone.route(alone.entries[0]).time_scale
    assert np.array_equal(first.reference.knots, second.reference.knots)


def test_the_example_is_valid():
    assert len(Plan(read_sweep(Path(__file__).parents[2] / "examples/sweep.yaml")).entries) == 2 * 6 * 5 * 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "NAME: VALUE"),
        ("masss: 1", "did you mean 'mass'"),
        ("wind.sped: [1, 2]", "did you mean 'speed'"),
        ("wnd.speed: 1", "did you mean 'wind'"),
        ("mass: [0.5, -1]", "mass must be between"),
        ("mass: 0,5", "point"),
        ("wind.speed: [1,5, 2,5]", "point"),
        ("mass: 0.5\nplant.mass: 0.6", "twice"),
        ("mass: []", "empty"),
        ("mass:", "takes a value"),
        ("mass: {from: 1, to: 2}", "needs steps"),
        ("mass: {from: 1, to: 2, step: 0.1}", "steps: N"),
        ("mass: {from: 0, to: 2, steps: 3, log: true}", "above 0"),
        ("seeds: 0", "seeds"),
        ("seed: [1.5]", "whole number"),
        ("seeds: 1000\nmass: {from: 1, to: 2, steps: 1001}", "limit is 1,000,000"),
        ("plant: ardrone", "batch, gazebo, builtin"),
        ("controller: none", "needs a controller"),
        ("controller: missing.py:Mine", "no such file"),
        ("pid.x.kp: [1, 2]", "no pid controller"),
        ("wind.events: 1 speed=5", "plant: gazebo"),
        ("controller: pid\npid.autotune: true", "plant: gazebo"),
        ("wind: [calm, gusts]\nwind.speed: [1, 2]", "calm air has no speed"),
        ("wind.direction: [0, 90]", "no effect in calm air"),
        ("plant.fence_radius: 1", "fence_radius"),
        ("contestants: {a: {mass: 1}}", "all contestants share"),
        ("contestants: {a: {controller: pid, pid.x.kp: 1}}\npid.x.kp: [1, 2]", "sets it too"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=r"sweep\.yaml") as raised:
        Plan(read(text))
    assert cause in str(raised.value)
