from concurrent.futures import Future

import numpy as np
import pytest
from mission.planners import PATHS, arrival, follow, hovering, level, once

from quad_control.mission.replanning import Answer, NoticeLimiter, Replanner
from quad_control.safety.status import State


class Desk:
    """A flight with a planner's thread, in simulated time: each job takes `statuses`."""

    def __init__(self, statuses=1):
        self.flight, self.statuses = hovering(), statuses
        self.replanner = Replanner(self.flight.mission, self)
        self.answers, self.jobs, self._left = [], 0, 0

    def submit(self, work, *arguments):
        self._future, self._work, self._left = Future(), lambda: work(*arguments), self.statuses
        self.jobs += 1
        return self._future

    def run(self, seconds, goals=None, rate=10, **changes):
        for _ in range(round(10 * seconds)):
            for _ in range(0 if goals is None else rate // 10):
                self.replanner.request(lambda: goals)
            self._left -= 1
            if self._left == 0:
                try:
                    self._future.set_result(self._work())
                except Exception as error:
                    self._future.set_exception(error)
            self.answers += filter(None, [self.replanner.collect()])
            self.flight.run(0.1, **changes)
            self.replanner.start()


@pytest.mark.parametrize(("goals", "rate"), [(level([5], 0), 200), (PATHS["arc"], 10)])
def test_a_stream_arrives_as_soon_as_one_request_and_is_planned_once_a_status(goals, rate):
    alone = arrival(follow(hovering(), once(goals), 6), goals[-1])
    desk = Desk()
    desk.run(6, goals, rate)
    assert arrival(desk.flight, goals[-1]) < 1.2 * alone
    assert desk.jobs <= 60


def test_only_the_newest_request_is_read():
    desk = Desk()
    desk.replanner.request(lambda: pytest.fail("an old request was read"))
    desk.run(0.1, level([1], 0))
    desk.run(3)
    assert desk.answers == [Answer(True, "goal accepted: 1 point")]


def test_a_slow_plan_takes_over_from_a_moving_reference_without_a_jump():
    desk = Desk(statuses=8)
    desk.flight.mission.go([(9, 0, 1, 0)])
    desk.run(0.1, level([3, 3], [1, 3]))
    desk.run(10)
    assert [answer.accepted for answer in desk.answers] == [True]
    assert desk.flight.places[-1] == pytest.approx((3, 3, 1))
    assert desk.flight.is_smooth()


def test_a_plan_from_before_a_hand_over_is_made_again():
    desk = Desk(statuses=3)
    desk.run(0.1, level([2], 0))
    desk.run(0.1, engaged=False, pose=(0.0, 1.0, 1.0, 0.0))
    desk.flight.flown.clear()
    desk.run(5, engaged=True, engaged_at=desk.flight.status.stamp)
    assert desk.flight.places[[0, -1]] == pytest.approx(np.array([(0, 1, 1), (2, 0, 1)]))
    assert desk.flight.is_smooth()


def test_a_plan_that_is_ready_only_after_the_landing_began_is_refused():
    desk = Desk(statuses=3)
    desk.run(0.1, level([2], 0))
    desk.run(2, state=State.LANDING)
    assert desk.answers == [Answer(False, "goal refused: the vehicle is landing")]


def test_a_stream_gets_few_notices_but_a_refusal_and_a_person_get_theirs():
    limiter, accepted = NoticeLimiter(), Answer(True, "")
    assert sum(limiter.allows(accepted, time) for time in np.arange(0, 50, 0.1)) == 4
    assert limiter.allows(Answer(False, ""), 50.0)
    assert all(limiter.allows(accepted, time) for time in range(53, 90, 3))
