"""A search algorithm of your own: the cross-entropy method.

quad learn --algorithm examples/own_algorithm.py:CrossEntropy
"""

import numpy as np


class CrossEntropy:
    def __init__(self, size: int, rng: np.random.Generator) -> None:
        """A candidate is `size` numbers. Zeros are the starting policy, and 1 is a fair step."""
        self.mean, self.spread, self.rng = np.zeros(size), np.ones(size), rng

    def ask(self) -> np.ndarray:
        """The candidates to score next, a row for each."""
        return self.rng.normal(self.mean, self.spread, (24, len(self.mean)))

    def tell(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        """More reward is better."""
        best = candidates[np.argsort(rewards)[-6:]]
        self.mean = best.mean(axis=0)
        self.spread = 0.7 * self.spread + 0.3 * best.std(axis=0)
