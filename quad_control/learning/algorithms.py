"""The interface that every search algorithm has, and the choice of one by name."""

from pathlib import Path
from typing import Protocol

import numpy as np

from quad_control.core.errors import unknown
from quad_control.core.own_class import load_class
from quad_control.learning.evolution import Cma
from quad_control.learning.kernel_regression import CrKR, WeCrKR
from quad_control.learning.weighting import RWR, PoWER

BUILT_IN: dict[str, type] = {"cma": Cma, "rwr": RWR, "power": PoWER, "crkr": CrKR, "we-crkr": WeCrKR}


class Algorithm(Protocol):
    """Made as `Class(size, rng)`. Of a candidate's `size` numbers, 0 is the start and 1 a fair step."""

    def ask(self) -> np.ndarray:
        """The candidates to score next, a row for each."""

    def tell(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        """Their rewards, from 0 up to about 6. More is better."""


def algorithm_class(name: str) -> type:
    if name.lower() in BUILT_IN:
        return BUILT_IN[name.lower()]
    if ":" not in name and not name.endswith(".py"):
        raise unknown("algorithm", name, [*BUILT_IN, "FILE.py:CLASS"])
    return load_class(name, ("ask", "tell"))


def anchored(name: str) -> str:
    """The same algorithm's name from any working directory."""
    file, _, member = name.rpartition(":")
    return f"{Path(file).expanduser().absolute()}:{member}" if file else name.lower()


def make_algorithm(name: str, size: int, seed: int, batch: int = 1, bases: int = 1) -> Algorithm:
    """`batch` candidates cost little more than one. Each run of `bases` numbers is one gain's weights."""
    kind, rng = algorithm_class(name), np.random.default_rng(seed)
    if kind is RWR:
        return RWR(size, rng, batch, bases=bases)
    return kind(size, rng, batch) if kind in BUILT_IN.values() else kind(size, rng)
