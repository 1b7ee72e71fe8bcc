"""CrKR and We-CrKR: the first paper's equations 11, 12, 16 and 17.

Its kernel is a product of features, so they are solved among the weights, with no N x N inverse.
"""

import numpy as np

from quad_control.control.schedule import bases

LAMBDA = 0.5  # the paper's
SHARPNESS = 10.0  # per unit of reward. With the paper's cost of 1 / R, good and bad episodes weigh alike.
ON_THE_PATH = np.array(bases(0.0))  # the features of the state in which every episode starts


class CostRegression:
    """A Gaussian process over `size` outputs, for which an episode's cost is its noise."""

    def __init__(self, features: int, size: int, weight_variance: float | None = None) -> None:
        """A `weight_variance` makes it We-CrKR, with that multiple of I for Sigma-omega."""
        self._weight_variance = weight_variance
        self._information, self._moments = np.zeros((features, features)), np.zeros((features, size))

    def add(self, features: np.ndarray, output: np.ndarray, weight: float) -> None:
        """`weight` is one over the cost."""
        if self._weight_variance is not None:
            weight /= self._weight_variance * (features @ features)  # equation 15
        self._information += weight * np.outer(features, features)
        self._moments += weight * np.outer(features, output)

    def discount(self, factor: float) -> None:
        self._information *= factor
        self._moments *= factor

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, float]:
        """The mean and the standard deviation."""
        solved = np.linalg.solve(self._information + LAMBDA * np.eye(len(features)), features)
        return solved @ self._moments, float(np.sqrt(max(LAMBDA * features @ solved, 0.0)))


class CrKR:
    """An episode costs exp(SHARPNESS * how far its reward is below the best so far)."""

    weight_variance: float | None = None

    def __init__(self, size: int, rng: np.random.Generator, batch: int = 1) -> None:
        self._regression = CostRegression(len(ON_THE_PATH), size, self.weight_variance)
        self._rng, self._shape, self._best = rng, (batch, size), -np.inf
        self._prior = float(np.linalg.norm(ON_THE_PATH))  # its standard deviation, which is one step

    @property
    def mean(self) -> np.ndarray:
        return self._regression.predict(ON_THE_PATH)[0] / self._prior

    def ask(self) -> np.ndarray:
        mean, spread = self._regression.predict(ON_THE_PATH)
        return (mean + spread * self._rng.standard_normal(self._shape)) / self._prior

    def tell(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        best = max(self._best, rewards.max())
        self._regression.discount(np.exp(SHARPNESS * (self._best - best)))
        self._best = best
        for candidate, reward in zip(candidates, rewards, strict=True):
            self._regression.add(ON_THE_PATH, candidate * self._prior, np.exp(SHARPNESS * (reward - best)))


class WeCrKR(CrKR):
    weight_variance = 1.0  # the paper gives none; this is the prior that its kernel implies
