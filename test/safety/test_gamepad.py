"""Pads whose axes and buttons are not where a wired Xbox pad has them."""

import numpy as np
import pytest

from quad_control.core.errors import InputError
from quad_control.safety import gamepad


def joy(axes=(), buttons=(), shape=(8, 11)):
    return (
        [dict(axes).get(index, 0.0) for index in range(shape[0])],
        [int(index in buttons) for index in range(shape[1])],
    )


def pad_at_50_hz(**settings):
    return gamepad.Gamepad(gamepad.GamepadSettings(**settings), iter(np.arange(0, 100, 0.02)).__next__)


@pytest.mark.parametrize("triggers", [(3, 4), (4, 5)])
def test_an_untouched_pad_whose_triggers_rest_at_one_does_not_take_over(triggers):
    pad = gamepad.Gamepad()
    assert [pad.read(*joy(dict.fromkeys(triggers, 1.0))).sticks for _ in range(3)] == [None] * 3
    assert "axis 4 (forward)" in pad.problem


@pytest.mark.parametrize("untouched", [1.0, 0.0])
def test_a_trigger_that_is_pulled_and_released_never_counts(untouched):
    pad, pull = pad_at_50_hz(), np.linspace(0.9, -1, 20)
    values = [*[untouched] * 100, *pull, *pull[::-1], *[1.0] * 100]
    assert not any(pad.read(*joy({4: value})).sticks for value in values)


def test_a_stick_that_was_held_as_the_pad_connected_counts_once_it_is_let_go():
    pad = pad_at_50_hz()
    assert pad.read(*joy({4: 1.0})).sticks is None
    for _ in range(30):
        pad.read(*joy())
    assert (pad.read(*joy({4: 1.0})).sticks, pad.problem) == ((1, 0, 0, 0), "")


def test_a_stick_takes_over_with_its_first_movement():
    pad = pad_at_50_hz()
    forward = [pad.read(*joy({4: value})).sticks for value in (0.0, 0.4, 1.0)]
    assert (forward[0], forward[1][0] > 0, forward[2]) == (None, True, (1, 0, 0, 0))


def test_another_pad_is_not_trusted_for_the_last_ones_sake():
    pad = pad_at_50_hz()
    pad.read(*joy({2: 1.0, 4: 0.01, 5: 1.0}))
    assert not any(pad.read(*joy({4: 1.0, 5: 1.0}, buttons=[0], shape=(8, 15))))


@pytest.mark.parametrize(("axes", "shape"), [({4: 1.0}, (8, 15)), ({}, (6, 21))])
def test_a_pad_in_the_wrong_layout_lands_but_does_not_take_off(axes, shape):
    pad = pad_at_50_hz()
    pad.read(*joy(axes, shape=shape))
    gesture = pad.read(*joy(axes, buttons=[0, 1], shape=shape))
    assert (gesture.takeoff, gesture.land, "set gamepad." in pad.problem) == (False, True, True)


def test_game_controller_nodes_layout():
    pad = pad_at_50_hz(layout="game_controller")
    pad.read(*joy(shape=(6, 21)))
    assert not any(pad.read(*joy({4: -1.0, 5: -1.0}, buttons=[4, 5], shape=(6, 21))))
    gesture = pad.read(*joy({3: 1.0, 2: -1.0}, buttons=[9, 10], shape=(6, 21)))
    assert (gesture.sticks, gesture.cut_motors) == ((1, -1, 0, 0), True)


def test_a_map_of_ones_own():
    pad = pad_at_50_hz(forward_axis=3, left_axis=2, invert_left=True, land_button=7)
    pad.read(*joy({4: 1.0, 5: 1.0}))
    gesture = pad.read(*joy({2: -1.0, 4: 1.0, 5: 1.0}, buttons=[7]))
    assert (gesture.sticks, gesture.land, pad.problem) == ((0, 1, 0, 0), True, "")


def test_one_button_cannot_have_two_jobs():
    with pytest.raises(InputError, match=r"takeoff_button and gamepad\.land_button are both button 0"):
        pad_at_50_hz(land_button=0)
