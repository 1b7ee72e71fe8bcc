"""Learning in the loop: every episode is flown by the nodes, in a simulator that is then reset."""

import math
import time
from contextlib import suppress
from typing import Any

import numpy as np

from quad_control.control.laws import GROUND_CLEARANCE
from quad_control.core.errors import InputError
from quad_control.core.timing import SECOND, STATUS_NS, SUBSTEPS, TICK_NS
from quad_control.core.vectors import ZERO4, dot, rotate, sub, xyz
from quad_control.learning.lesson import Lesson
from quad_control.learning.offers import EPISODE, Answer, Offer
from quad_control.learning.plans import plan_in_loop, plan_resumed, policy_of
from quad_control.learning.policy_file import label
from quad_control.learning.search import Search
from quad_control.mission.mission import Progress
from quad_control.rollout.score import reward
from quad_control.safety.status import State, Status
from quad_control.vehicle.body import Body

LATE = 2 * STATUS_NS  # an episode is scored this long after its end, when its last odom has surely arrived


class InLoop(Lesson):
    """An episode is one pass of the trajectory. The best candidate is flown once more, and lands."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        settings, pupil = self.settings, self.pupil
        plan = plan_resumed(settings, pupil) if settings.resume else plan_in_loop(settings, self.seed, pupil)
        self._search = Search(plan, policy_of(plan, pupil), folder=self.folder)
        self._gains = pupil.flown
        self._offer: Offer | None = None  # waiting for the controller, and then for the reset
        self._scored = not settings.resume  # a resumed search's first flight is on no candidate's gains
        self._last = False
        self._handover: Status | None = None
        self._progress: list[Progress] = []
        self._began: float | None = None

    def on_progress(self, progress: Progress) -> None:
        self._progress.append(progress)

    def on_answer(self, answer: Answer) -> None:
        if self._offer and answer.stamp == self._offer.stamp:
            self.outlet.reset()

    def on_status(self, status: Status) -> None:
        if status.episode != self.status.episode:
            self._scored, self._offer, self._handover = self._offer is not None, None, None
        super().on_status(status)
        self._began = self._began or time.monotonic()
        if status.engaged and not self._handover:
            self._handover = status
        if self._offer:
            return
        if not self._scored:
            self._next()
        elif status.state is State.LANDING and not status.reason:
            self.stop("landed_early")
        else:
            self._follow(status)

    def _follow(self, status: Status) -> None:
        progress = [step for step in self._progress if step.stamp >= status.episode]
        route = [step for step in progress if step.phase == "following"]
        if status.reason:
            share = route[-1].share if route else 0.0
        elif route and status.stamp > route[-1].stamp + LATE and progress[-1] is not route[-1]:
            share = 1.0
        else:
            if status.stamp % (10 * STATUS_NS) == 0:
                self.tell("learning", self._search.share)
            return
        # As in rollouts, the part of the route after a crash earns nothing.
        earned, error = self._score(route[0].stamp, route[-1].stamp + STATUS_NS) if route else (0.0, None)
        self.result["physics_steps"] += (status.stamp - status.episode) // TICK_NS * SUBSTEPS
        if self._last:
            self.result["rms_after_m"] = error
            self.stop("")
            return
        search = self._search
        if not search.rewards:
            self.result["rms_before_m"] = error
            self._label(status.stamp)
        search.record(np.array([earned * share]))
        search.save()
        self.outlet.say(
            f"episode {search.episodes} of {search.plan.episodes}: "
            f"reward {earned * share:.3f}, best {max(search.rewards):.3f}"
        )
        self._next()

    def _score(self, start: int, end: int) -> tuple[float, float | None]:
        """The mean reward and the RMS error. The reward needs the controller's commanded attitude, so a copy
        of it is run on the same odometry and reference."""
        handover, copy = self._handover or self.status, self.pupil.controller(self._gains)
        rewards, squares = [], []
        with suppress(ArithmeticError, ValueError):  # the controller diverged
            for stamp, row in self.odom:
                if not handover.engaged_at <= stamp < end:
                    continue
                sensed, now = _body(row), self.track.at(stamp)
                if copy.state is None:
                    copy.start(stamp, sensed, now, ZERO4)
                ahead = self.track.at(stamp + round(copy.lookahead * SECOND)) if copy.lookahead else now
                copy.step(stamp, sensed, now, ahead, sensed.position[2] < GROUND_CLEARANCE)
                error = sub(sensed.position, xyz(now.position))
                earned = reward(error, *copy.law.attitude(copy.state))
                if stamp >= start and math.isfinite(earned):
                    rewards.append(earned)
                    squares.append(dot(error, error))
        return (float(np.mean(rewards)), float(np.sqrt(np.mean(squares)))) if rewards else (0.0, None)

    def _label(self, until: int) -> None:
        """The flight shows whether the plant is the ideal one: its parameters are not ours to see."""
        with suppress(InputError):
            learned_for = label(self.pupil.vehicle, self.identified(until).airframe, in_loop=True)
            self._search.plan = self._search.plan._replace(learned_for=learned_for)

    def _next(self) -> None:
        search, stamp = self._search, self.status.stamp
        self._last = search.done
        self._gains = search.policy.gains(search.best() if search.done else search.pending()[0])
        self._offer = Offer(stamp, EPISODE, self.pupil.parameters(self._gains, search.plan.learned_for))
        self.outlet.offer(self._offer)
        self.odom.clear()
        self.commands.clear()
        self._progress.clear()
        self.track.forget_before(stamp)

    def stop(self, outcome: str) -> None:
        search = self._search
        if search.rewards:
            search.save()
            self.result |= {
                "policy": self.pupil.write(
                    self.folder, search.policy.gains(search.best()), search.plan.learned_for
                ),
                "unchanged": search.policy.gains(search.best()) == self.pupil.flown,
                "episodes": search.episodes,
                "reward_before": search.rewards[0],
                "reward_after": max(search.rewards),
                "search_s": time.monotonic() - (self._began or time.monotonic()),
            }
        self.finish(outcome, search.details())


def _body(row: Any) -> Body:
    return Body(row[:3], rotate(row[3:7], row[7:10]), row[3:7], row[10:])
