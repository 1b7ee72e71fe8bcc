"""How late the poses are, found by matching their motion with the drone's own.

Four signals are compared: the horizontal position, the tilt, the height and the heading. Each candidate
lag has a small Kalman filter, which explains a signal as the drone's own of that long ago, times a scale,
plus a random walk. Candidates gain weight by how well they predict the next poses. This is multiple-model
adaptive estimation. Steady motion looks alike at every lag, so the evidence comes from changes.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quad_control.ardrone.history import History
from quad_control.core.scalar import clip, wrap
from quad_control.core.vectors import Vec3

Array = NDArray[Any]

SPACING = 0.01  # s
LAGS = np.arange(-0.3, 0.7, SPACING)  # s; a negative lag means that the navdata is the later of the two
USUAL = np.where((LAGS > -0.025) & (LAGS < 0.455), 1.0, 0.1)  # the weights when nothing is known
USUAL /= USUAL.sum()
LAG_WALK = 0.003  # s per √s
REVIVAL = 1e-7  # share of its usual weight that a candidate always keeps, in case the lag changes
STRONGEST = 4.0  # the most that one comparison of one signal can change the logarithm of a weight
BATCH = 0.08  # s of poses that are averaged into one comparison
LONGEST_PAUSE = 0.5  # s without a pose, after which the filters start afresh

# One row for each signal, in m and rad. The walks are wider than the TU Delft flight's errors.
WALK = np.array([[0.02], [0.02], [0.03], [0.02]])  # per √s
BLIND_WALK = np.array([[0.1], [0.02], [0.06], [0.02]])  # without an altitude
SCALE_DOUBT = np.array([[0.1], [0.5], [0.05], [0.02]])
SCALE_WALK = 0.005  # per √s
LEAST_SCALE, MOST_SCALE = 0.8, 1.3


class LagEstimator:
    def __init__(self, history: History) -> None:
        self.lag = 0.0  # s by which a pose's `time` is after its moment in the history
        self.doubt = 0.0  # s by which that may be wrong
        self.speed_scale = 1.0  # the poses' horizontal speed over the drone's own
        self._history = history
        self._weights = USUAL
        self._learned: float | None = None  # in the last flight
        self._expected: float | None = None
        self._batch: list[tuple[complex, ...]] = []
        self._compared = -math.inf  # the time of the last pose that was compared
        self._heading = 0.0  # the poses', not wrapped
        # The random walk is filtered out of the poses and out of each candidate's own motion alike.
        self._pose_level = self._own_level = self._variance = np.zeros((4, 1))
        self._scales = np.ones((4, len(LAGS)))
        self._scale_variances = self._scales * SCALE_DOUBT**2

    def expect(self, stated: float) -> None:
        """Before a flight. The lag is likeliest to be the last flight's, or else as the stamps state it."""
        likeliest = clip(stated, -10.0, 10.0) if self._learned is None else self._learned
        if self._expected is None or abs(likeliest - self._expected) > 0.1 * SPACING:
            self._expected, self._batch, self._compared = likeliest, [], -math.inf
            self._weigh(USUAL + np.exp(-0.5 * ((LAGS - likeliest) / SPACING) ** 2))

    def loosen(self) -> None:
        """After something that may have changed the lag."""
        self._batch, self._compared = [], -math.inf
        self._weigh(self._weights + 0.1 * USUAL)

    def add(self, time: float, position: Vec3, angles: Vec3, noise: tuple[float, float], deaf: bool) -> None:
        """A pose in odom, with its noise in m and in rad. `deaf` is for a sonar that has failed."""
        if time - self._compared > LONGEST_PAUSE:
            self._batch, self._compared = [], -math.inf
        self._heading += wrap(angles[2] - self._heading)
        self._batch.append((time, complex(*position[:2]), complex(*angles[:2]), position[2], self._heading))
        if time - self._compared > BATCH:
            mean = np.mean(self._batch, axis=0)
            scatter = np.array([*noise, *noise])[:, None] ** 2 / len(self._batch)
            self._compare(float(mean[0].real), time - self._compared, mean[1:, None], scatter, deaf)
            self._batch, self._compared = [], time

    def _compare(self, time: float, elapsed: float, pose: Array, scatter: Array, deaf: bool) -> None:
        history = self._history
        own, span = history.sample(time - LAGS), history.at(time - LAGS[0]).since(history.at(time - LAGS[-1]))
        if math.isinf(elapsed) or span.unseen:
            self._pose_level, self._own_level, self._variance = pose, own, scatter
            return
        moved, own_moved = pose - self._pose_level, own - self._own_level
        self._variance = self._variance + (BLIND_WALK if span.blind else WALK) ** 2 * elapsed
        expected = self._variance + scatter
        gain = self._variance / expected
        self._pose_level = self._pose_level + gain * moved
        self._own_level = self._own_level + gain * own_moved
        self._variance = gain * scatter
        if deaf:
            own_moved[2] = 0.0

        misfits = self._fit_scales(moved, own_moved, expected, elapsed)
        evidence = np.minimum(0.5 * (misfits - misfits.min(axis=1, keepdims=True)), STRONGEST).sum(axis=0)
        spread = min(0.5 * elapsed * (LAG_WALK / SPACING) ** 2, 0.25)
        prior = np.convolve(self._weights, (spread, 1.0 - 2.0 * spread, spread), "same")
        self._weigh(np.maximum(prior, REVIVAL * USUAL) * np.exp(-evidence))
        self.speed_scale = clip(float(self._weights @ self._scales[0]), LEAST_SCALE, MOST_SCALE)
        self._learned, self._expected = self.lag if self.doubt < 0.1 else None, None

    def _fit_scales(self, moved: Array, own_moved: Array, variance: Array, elapsed: float) -> Array:
        """One step of recursive least squares. Returns the squared errors, over their variances."""
        self._scale_variances += SCALE_WALK**2 * elapsed
        errors = moved - self._scales * own_moved
        along = (errors * own_moved.conj()).real
        gains = self._scale_variances / (variance + self._scale_variances * abs(own_moved) ** 2)
        self._scales += gains * along
        self._scale_variances = gains * variance
        misfits: Array = (abs(errors) ** 2 - gains * along**2) / variance
        return misfits

    def _weigh(self, weights: Array) -> None:
        self._weights = weights / weights.sum()
        below = np.cumsum(self._weights) - 0.5 * self._weights
        low, self.lag, high = np.interp((0.02, 0.5, 0.98), below, LAGS).tolist()
        self.doubt = max(self.lag - low, high - self.lag)
