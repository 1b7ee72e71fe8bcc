import numpy as np
import pytest

from quad_control.wind.models import Wind
from quad_control.wind.source import Weather, WindSource


def sampled(wind, seconds, seed=0, step=0.05):
    source, weather = WindSource(wind, seed, 0), Weather()
    return np.array([weather.draw(source, round(t * 1e9)) for t in np.arange(0, seconds, step)])


def test_a_steady_wind_blows_towards_its_direction():
    assert sampled(Wind("steady", 4, 90), 1)[:, 0] == pytest.approx(np.tile([0, 4, 0], (20, 1)))


def test_gusts_have_drydens_strength_and_correlation():
    air = sampled(Wind("gusts", 20), 4000)[:, 0]
    assert air.mean(axis=0) == pytest.approx([20, 0, 0], abs=0.4)
    assert air.std(axis=0) == pytest.approx([3.8, 3.8, 2.0], rel=0.08)
    gusts, lag = air - air.mean(axis=0), round(44 / 20 / 0.05)
    correlation = (gusts[lag:] * gusts[:-lag]).mean(axis=0) / gusts.var(axis=0)
    # One length scale downwind: exp(-1) along the wind, and (1 - 1/2) exp(-1) across it.
    assert correlation[:2] == pytest.approx([np.exp(-1), 0.5 * np.exp(-1)], abs=0.06)


def test_the_seed_decides_the_gusts():
    first, again, other = (sampled(Wind("gusts"), 2, seed) for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_papers_buffeting_is_its_equation_43():
    wave = 10 + 5 * np.sin(2 * np.pi * np.arange(0, 2, 0.01))
    assert sampled(Wind("paper-buffeting"), 2, step=0.01)[:, 1] == pytest.approx(
        np.outer(wave, [0.1, 0.1, 0.01])
    )


def test_a_recording_is_interpolated_and_repeats(tmp_path):
    (tmp_path / "wind.csv").write_text("t,x,y\n0,0,1\n2,4,1\n")
    air = sampled(Wind("recorded", file=str(tmp_path / "wind.csv")), 4, step=0.5)[:, 0]
    assert air[:, 0] == pytest.approx([0, 1, 2, 3, 0, 1, 2, 3])
