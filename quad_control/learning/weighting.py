"""PoWER and RWR: the first paper's Algorithm 1, with d = R over the best episodes so far."""

import numpy as np

ELITE = 10  # episodes that count. Over a fresh batch, as printed, d = R hardly tells good from bad.
RIDGE = 1e-6  # lambda-bar of equation 8


class PoWER:
    """It explores each weight on its own. Equation 9 is then a reward-weighted mean."""

    def __init__(self, size: int, rng: np.random.Generator, batch: int = 1, spread: float = 1.0) -> None:
        self.mean = np.zeros(size)
        self._rng, self._batch, self._spread = rng, batch, spread
        self._elite, self._rewards = np.empty((0, size)), np.empty(0)

    def ask(self) -> np.ndarray:
        return self.mean + self._spread * self._noise()

    def _noise(self) -> np.ndarray:
        return self._rng.standard_normal((self._batch, len(self.mean)))

    def tell(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        rewards = np.concatenate([self._rewards, rewards])
        best = np.argsort(-rewards, kind="stable")[:ELITE]
        self._elite, self._rewards = np.concatenate([self._elite, candidates])[best], rewards[best]
        self.mean = self._rewards @ self._elite / (self._rewards.sum() + RIDGE)


class RWR(PoWER):
    """It explores each gain, whatever the state. The bases sum to 1, so that moves its weights together."""

    def __init__(
        self, size: int, rng: np.random.Generator, batch: int = 1, spread: float = 1.0, bases: int = 1
    ) -> None:
        super().__init__(size, rng, batch, spread)
        self._bases = bases

    def _noise(self) -> np.ndarray:
        on_gains = self._rng.standard_normal((self._batch, len(self.mean) // self._bases))
        return np.repeat(on_gains, self._bases, axis=1)
