"""Turning the errors of a difference equation into white noise.

An error holds the sensor's noise, differenced, and a slow push such as a gust. Least squares on the
raw errors would take the gust for a parameter, and the controller's answer to the noise for dynamics.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

SETTLING = 0.5  # s at the start of a stretch, while the filters and the rotors' model forget their start


class Colour(NamedTuple):
    memory: float = 0.5  # rad/s at which the push forgets itself
    crossover: float = 10.0  # rad/s above which the sensor's noise outweighs it


def whitened(colour: Colour, signals: list[np.ndarray], period: float) -> np.ndarray:
    """Along the first axis. It is the Kalman filter's innovation, so it uses no later sample."""
    push = np.exp(-colour.memory * period)
    # Less the push's own past, an error is this moving average of white noise: a spectral factor.
    roots = np.roots(
        np.convolve([1, -1 - push, push], [push, -1 - push, 1])
        + np.array([0, 0, (colour.crossover * period) ** 4, 0, 0])
    )
    average = np.poly(roots[np.argsort(np.abs(roots))[:2]]).real
    skip = round(SETTLING / period)
    return np.concatenate([lfilter([1.0, -push], average, signal, axis=0)[skip:] for signal in signals])


def colour_of(errors: list[np.ndarray], period: float, guess: Colour) -> Colour:
    """The most likely one."""

    def spread(logs: np.ndarray) -> float:
        return float(np.log(np.mean(whitened(Colour(*np.exp(logs)), errors, period) ** 2) + 1e-30))

    bounds = np.log([(0.1, 5.0), (1.0, 3.0 / period)])
    found = minimize(spread, np.log(guess), method="L-BFGS-B", bounds=bounds, options={"maxiter": 12})
    return Colour(*np.exp(found.x))
