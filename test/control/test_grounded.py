import pytest

from quad_control.control.live import is_grounded
from quad_control.safety.status import State, Status
from quad_control.vehicle.body import Body


@pytest.mark.parametrize("ground", [-0.7, 0.0, 0.75])
@pytest.mark.parametrize(
    ("state", "height", "climb", "expected"),
    [
        (State.TAKING_OFF, 0.0, 0.0, True),
        (State.TAKING_OFF, 0.1, 0.5, False),
        (State.FLYING, -0.5, 0.0, False),
        (State.LANDING, 0.6, -0.3, False),
        (State.LANDING, 0.0, 0.0, True),
        (State.LANDING, 0.0, -0.3, False),  # passing the edge of the table that it took off from
        (State.LANDING, -0.5, 0.0, False),
    ],
)
def test_the_ground_is_where_the_vehicle_stood(ground, state, height, climb, expected):
    body = Body((0.0, 0.0, ground + height), (0.0, 0.0, climb))
    assert is_grounded(Status(0, state, ground=ground), body) is expected
