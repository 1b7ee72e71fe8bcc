import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quad_control.report.course import off_course

TIMES = np.arange(0.0, 20.0, 0.01)
HOVER = np.tile([0.0, 0.0, 1.0, 0.0], (len(TIMES), 1))


def drifting(speed, since=5.0):
    return HOVER[:, :3] + np.outer(speed * np.maximum(TIMES - since, 0.0), [0.6, 0.8, 0.0])


@given(st.floats(0.0, 5.0))
def test_a_drift_is_off_course_from_the_first_metre(speed):
    departure = off_course(TIMES, HOVER, drifting(speed))
    if speed * 14.99 < 0.999:
        assert departure is None
    elif speed * 14.99 > 1.001:
        assert departure.left_at == pytest.approx(5 + 1 / speed, abs=0.011)
        assert (departure.farthest, departure.farthest_at) == pytest.approx((speed * 14.99, 19.99))


def test_only_a_command_that_stayed_at_its_limit_is_named():
    commands = np.zeros((len(TIMES), 4))
    commands[TIMES > 5, 1] = -1.0
    commands[::50, 2] = 1.0
    departure = off_course(TIMES, HOVER, drifting(0.5), commands)
    assert departure.saturated == {"cmd_vel linear.y": 1.0}
    assert "cmd_vel linear.y for 100 %" in str(departure)
    assert "saturated" not in str(off_course(TIMES, HOVER, drifting(0.5), 0.9 * commands))


def test_it_cannot_be_off_course_while_the_controller_is_not_in_charge():
    reference = np.where(TIMES[:, None] < 6, HOVER, np.nan)
    assert off_course(TIMES, reference, drifting(0.5)) is None
    assert off_course(*(np.empty(0),) * 3) is None
