"""A search in progress. Its episodes may be scored all at once on rollouts, or one by one in flight."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from quad_control.core.errors import InputError
from quad_control.learning.algorithms import make_algorithm
from quad_control.learning.checkpoint import Checkpoint, write_checkpoint
from quad_control.learning.policies import Policy

SAVE_EVERY = 2.0  # s
CURVE_POINTS = 400


class Search:
    """The first episode is the starting policy's. A checkpoint's episodes are replayed to the algorithm."""

    def __init__(self, plan: Checkpoint, policy: Policy, batch: int = 1, folder: Path | None = None) -> None:
        self.plan, self.policy, self._folder = plan, policy, folder
        self._algorithm = self._guarded(
            make_algorithm, plan.algorithm, policy.size, plan.seed, batch, policy.bases
        )
        self.candidates: list[np.ndarray] = []
        self.rewards: list[float] = []
        self._asked, self._told, self._saved = np.zeros((1, policy.size)), 0, time.monotonic()
        if len(plan.rewards) and plan.candidates.shape[1] != policy.size:
            raise InputError("the checkpoint is of another policy than this release learns")
        while len(self.rewards) <= plan.episodes and len(self.rewards) < len(plan.rewards):
            part = slice(len(self.rewards), len(self.rewards) + len(self.pending()))
            self._add(plan.candidates[part], plan.rewards[part])

    @property
    def episodes(self) -> int:
        return max(len(self.rewards) - 1, 0)

    @property
    def share(self) -> float:
        return self.episodes / self.plan.episodes

    @property
    def done(self) -> bool:
        return self.episodes >= self.plan.episodes

    def best(self, first: int = 0, end: int | None = None) -> np.ndarray:
        """The candidate that earned most in those episodes."""
        rewards = self.rewards[first:end]
        return self.candidates[first + int(np.argmax(rewards))] if rewards else np.zeros(self.policy.size)

    def pending(self) -> np.ndarray:
        """The candidates that wait for a score."""
        if not len(self._asked):
            self._asked = np.array(self._guarded(lambda: np.atleast_2d(self._algorithm.ask()).astype(float)))
            if self._asked.shape[1:] != (self.policy.size,) or not (
                len(self._asked) and np.isfinite(self._asked).all()
            ):
                raise InputError(
                    f"{self.plan.algorithm}: ask() must return rows of {self.policy.size} finite numbers"
                )
        return self._asked[len(self.rewards) - self._told :][: self.plan.episodes + 1 - len(self.rewards)]

    def record(self, rewards: np.ndarray) -> None:
        """Those of the first pending candidates."""
        self._add(self.pending()[: len(rewards)], rewards)
        if time.monotonic() > self._saved + SAVE_EVERY:
            self.save()

    def _add(self, candidates: np.ndarray, rewards: np.ndarray) -> None:
        self.candidates += list(candidates)
        self.rewards += rewards.tolist()
        first = self._told
        if len(self.rewards) - first == len(self._asked):
            self._told, self._asked = len(self.rewards), self._asked[:0]
            if first:
                self._guarded(
                    self._algorithm.tell, np.array(self.candidates[first:]), np.array(self.rewards[first:])
                )

    def _guarded(self, call: Any, *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except InputError:
            raise
        except Exception as error:  # a user's algorithm may raise anything
            raise InputError(f"{self.plan.algorithm}: {type(error).__name__}: {error}") from error

    def save(self) -> None:
        self._saved = time.monotonic()
        if self._folder:
            write_checkpoint(
                self._folder,
                self.plan._replace(candidates=np.array(self.candidates), rewards=np.array(self.rewards)),
            )

    def details(self) -> dict[str, Any]:
        """For the report: the median reward of each run of episodes, the best so far, and what changed."""
        rewards = np.array(self.rewards)
        runs = (
            np.array_split(np.arange(len(rewards)), min(len(rewards), CURVE_POINTS)) if len(rewards) else []
        )
        best = np.maximum.accumulate(rewards)
        return {
            "algorithm": self.plan.algorithm,
            "episode": [int(run[-1]) for run in runs],
            "reward": [float(np.median(rewards[run])) for run in runs],
            "best": [float(best[run[-1]]) for run in runs],
            "before": self.policy.changes(np.zeros(self.policy.size)),
            "after": self.policy.changes(self.best()),
        }
