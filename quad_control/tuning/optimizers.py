"""The paper's three update rules (equations 2 to 4)."""

import numpy as np


class Optimizer:
    """Take the gradient at `probe(point)`, and pass it to `step`."""

    def __init__(self, name: str, momentum: float) -> None:
        self.momentum = 0.0 if name == "sgd" else momentum
        self._looks_ahead = name == "nesterov"
        self.velocity: np.ndarray = np.zeros(())

    def probe(self, point: np.ndarray) -> np.ndarray:
        return point + self.momentum * self.velocity if self._looks_ahead else point

    def step(self, point: np.ndarray, gradient: np.ndarray, rate: float) -> np.ndarray:
        self.velocity = self.momentum * self.velocity - rate * gradient
        return point + self.velocity
