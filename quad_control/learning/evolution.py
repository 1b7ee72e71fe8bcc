"""CMA-ES, from the `cma` library."""

import math
import warnings

import numpy as np


class Cma:
    def __init__(self, size: int, rng: np.random.Generator, batch: int = 1) -> None:
        with warnings.catch_warnings(action="ignore"):
            import cma  # slow, so only those who search wait for it

        options = {
            "popsize": max(batch, 4 + int(3 * math.log(size))),
            "randn": lambda *shape: rng.standard_normal(shape),
            "seed": math.nan,  # leaves numpy's global generator alone
            "verbose": -9,
        }
        self._strategy = cma.CMAEvolutionStrategy(np.zeros(size), 1.0, options)

    @property
    def mean(self) -> np.ndarray:
        return np.array(self._strategy.mean)

    def ask(self) -> np.ndarray:
        return np.array(self._strategy.ask())

    def tell(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        self._strategy.tell(list(candidates), (-rewards).tolist())
