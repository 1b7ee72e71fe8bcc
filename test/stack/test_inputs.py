"""Inputs from other people's nodes: any QoS, each message once, in order, and nothing latched."""

import os
from unittest import mock

import pytest
from flying import environment, until
from hypothesis import given
from hypothesis import strategies as st
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Int32

from quad_control.nodes.inbox import RESEND, Identity, Inbox
from quad_control.nodes.remote import connected
from quad_control.nodes.wiring import Wiring


def copies(*numbers):
    return [(Identity(1000 + number, number), number) for number in numbers]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 10)), max_size=30), st.booleans())
def test_a_reliable_sender_is_heard_whole_and_in_order_whatever_is_lost_and_resent(fates, newest_wins):
    inbox, heard, delivered = Inbox(newest_wins=newest_wins), [], 0
    for tick in range(len(fates) + 11):
        first = delivered
        while delivered < len(fates) and delivered + fates[delivered][1] <= tick:
            delivered += 1
        spare = copies(tick) if tick < len(fates) and fates[tick][0] else []
        heard += inbox.merge(copies(*range(first, delivered)), spare, 0.01 * tick)
    assert heard == list(range(len(fates)))


@pytest.mark.parametrize(("newest_wins", "late"), [(True, []), (False, [1])])
def test_a_slow_resend_neither_stalls_a_stream_nor_repeats_a_message(newest_wins, late):
    inbox = Inbox(newest_wins=newest_wins)
    assert inbox.merge([], copies(2), 0.0) == []
    assert inbox.merge([], [], RESEND) == [2]
    assert inbox.merge(copies(1, 2, 3), [], 3.0) == [*late, 3]


def test_a_best_effort_sender_is_not_kept_waiting():
    inbox = Inbox(newest_wins=True)
    inbox.note_best_effort_sender(0.0)
    assert inbox.merge(copies(2), copies(1, 2, 3), 0.0) == [1, 2, 3]


@pytest.mark.parametrize("wakes", [False, True])
def test_every_qos_is_heard_once_and_nothing_from_before(wakes):
    with mock.patch.dict(os.environ, environment()), connected(None) as remote:
        publishers = [
            remote.ros.create_publisher(
                Int32, "input", QoSProfile(depth=50, reliability=how, durability=kept)
            )
            for how in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
            for kept in (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL)
        ]
        for publisher in publishers:
            publisher.publish(Int32(data=-1))
        wiring, heard = Wiring(remote.ros), []
        wiring.listen("input", Int32, lambda message: heard.append(message.data), wakes=wakes)
        until(lambda: [publisher.get_subscription_count() for publisher in publishers] == [2, 2, 1, 1])
        for number in range(40):
            publishers[number % 4].publish(Int32(data=number))
        until(lambda: (wiring.spin if wakes else wiring.poll)() or 39 in heard)
        wiring.poll()
    assert heard == list(range(40))
