"""Goals and paths at any rate: the newest is planned beside the mission's loop, which never waits for it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

from quad_control.core.errors import InputError
from quad_control.core.timing import STATUS_NS
from quad_control.core.vectors import Vec4
from quad_control.mission.course import Change, Situation, plan_change
from quad_control.mission.mission import Mission

Request = Callable[[], Sequence[Vec4]]  # reads the goals, which for a long path takes time too

SILENCE = 2.0  # s without a request, after which the next is always answered aloud
BURST, REMINDER = 3, 30.0  # a stream gets that many notices, and then one in that many seconds


class Answer(NamedTuple):
    accepted: bool
    text: str


class Replanner:
    """Call `collect` before each `Mission.update`, and `start` after it."""

    def __init__(self, mission: Mission, executor: Executor) -> None:
        self._mission, self._executor = mission, executor
        self._newest: Request | None = None
        self._job: tuple[Request, Future[Change]] | None = None
        self._overdue = 0  # ns that the job has taken beyond the one status that it is allowed
        self._allowance = 0  # ns by which plans start later, because planning has been slow
        self._slow_poses = 1  # the size of the request that was slow

    def request(self, request: Request) -> None:
        self._newest = request

    def start(self) -> None:
        if self._newest and not self._job:
            request, self._newest, self._overdue = self._newest, None, 0
            per_pose = self._allowance / self._slow_poses
            job = self._executor.submit(_plan, self._mission.situation(), request, self._allowance, per_pose)
            self._job = request, job

    def collect(self) -> Answer | None:
        """Put a plan that is ready into effect."""
        if not self._job:
            return None
        request, job = self._job
        if not job.done():
            self._overdue += STATUS_NS
            return None
        self._job = None
        try:
            adopted = self._mission.adopt(change := job.result())
        except InputError as error:
            return Answer(False, f"goal refused: {error}")
        except (ArithmeticError, ValueError) as error:  # no request is worth the mission's end
            return Answer(False, f"goal refused: planning failed with {error!r}")
        count, note = len(change.course.asked), change.course.note
        if not adopted:
            self._newest = self._newest or request
            self._allowance, self._slow_poses = self._overdue * 3 // 2, count
            return None
        self._allowance = min(self._allowance, max(self._overdue * 3 // 2, self._allowance // 2))
        return Answer(True, f"goal accepted: {count} point{'s' * (count > 1)}{note and '; '}{note}")


def _plan(situation: Situation, request: Request, allowance: int, per_pose: float) -> Change:
    """A short request, such as a goal to stop at, does not pay for a long one before it."""
    situation.check_open()
    goals = request()
    delay = min(allowance, per_pose * len(goals))
    return plan_change(situation, goals, round(delay / STATUS_NS) * STATUS_NS)


class NoticeLimiter:
    """Lets each answer to a person through, and few of those to a planner that streams."""

    def __init__(self) -> None:
        self._last = -math.inf
        self._credit: dict[bool, float] = {}

    def allows(self, answer: Answer, now: float) -> bool:
        elapsed, self._last = now - self._last, now
        for kind in (True, False):
            earned = BURST if elapsed > SILENCE else self._credit[kind] + elapsed / REMINDER
            self._credit[kind] = min(earned, BURST)
        if self._credit[answer.accepted] < 1:
            return False
        self._credit[answer.accepted] -= 1
        return True
