"""A node's topics, and the loop that serves them.

rclpy's executors rebuild a wait set of every entity for each callback, which costs more than a
whole tick's maths. This loop waits on the few topics that set the pace and polls the rest.
"""

import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from quad_control.core.timing import SECOND
from quad_control.nodes.inbox import Copy, Identity, Inbox

POLL = 0.02  # s between looks at services and at the topics that do not wake the loop
STREAM = QoSProfile(depth=1000)  # more ticks than a simulator may run ahead of the recorder
LATCHED = QoSProfile(depth=40, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FOREIGN = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher


class Publisher:
    """rclpy's, with a count of what it has sent."""

    def __init__(self, publisher: Any) -> None:
        self._publish, self.get_subscription_count = publisher.publish, publisher.get_subscription_count
        self.sent = 0

    def publish(self, message: Any) -> None:
        self._publish(message)
        self.sent += 1


class Listener:
    """A reliable and a best-effort subscription, as one. Both are volatile: nothing latched is heard."""

    def __init__(self, ros: Any, topic: str, kind: Any, callback: Callable[[Any], object], raw: bool) -> None:
        self._kind, self._callback, self._raw = kind, callback, raw
        self.reliable = ros.create_subscription(kind, topic, callback, STREAM, raw=True)
        self.best_effort = ros.create_subscription(kind, topic, callback, FOREIGN, raw=True)
        # Empty messages are all alike, so they have no order to keep, and each one counts.
        self._inbox = Inbox(newest_wins=bool(kind.get_fields_and_field_types()))

    def drain(self) -> None:
        if self.best_effort.get_publisher_count() > self.reliable.get_publisher_count():
            self._inbox.note_best_effort_sender(time.monotonic())
        best_effort, reliable = self._take(self.best_effort), self._take(self.reliable)
        if best_effort or reliable or self._inbox.waiting:
            for data in self._inbox.merge(reliable, best_effort, time.monotonic()):
                self._callback(data if self._raw else deserialize_message(data, self._kind))

    def _take(self, subscription: Any) -> list[Copy]:
        copies = []
        while taken := subscription.handle.take_message(self._kind, True):
            data, info = taken
            copies.append(
                (Identity(info["source_timestamp"], info["publication_sequence_number"] or 0), data)
            )
        return copies


class Wiring:
    """`peers` are the nodes that run, so that an endpoint knows how many matches to wait for."""

    def __init__(self, ros: Any, peers: Collection[str] = ()) -> None:
        self._ros, self._peers = ros, set(peers)
        self.recorded: dict[str, Publisher] = {}
        self._waking: list[tuple[Any, Callable[[], None]]] = []  # a subscription, and what drains it
        self._polled: list[Callable[[], None]] = []
        self._needs: list[tuple[str, Callable[[], int], int]] = []
        self._wait_set: Any = None
        self._polled_at = 0.0

    def publisher(self, topic: str, kind: type, to: Collection[str] = (), qos: Any = STREAM) -> Publisher:
        publisher = Publisher(self._ros.create_publisher(kind, topic, qos))
        if "recorder" in to:
            self.recorded[topic] = publisher
        self._needs.append((topic, publisher.get_subscription_count, len(self._peers.intersection(to))))
        return publisher

    def subscribe(
        self,
        topic: str,
        kind: type,
        callback: Callable[[Any], object],
        source: Collection[str] = (),
        qos: Any = STREAM,
        *,
        wakes: bool = False,
        raw: bool = False,
    ) -> Callable[[], None]:
        """Returns a function that hands over the waiting messages at once."""
        subscription = self._ros.create_subscription(kind, topic, callback, qos, raw=raw)
        self._needs.append((topic, subscription.get_publisher_count, len(self._peers.intersection(source))))
        drain = partial(self._drain, subscription)
        if wakes:
            self._wake_on(subscription, drain)
        else:
            self._polled.append(drain)
        return drain

    def listen(
        self,
        topic: str,
        kind: type,
        callback: Callable[[Any], object],
        source: Collection[str] = (),
        *,
        wakes: bool = False,
        raw: bool = False,
    ) -> Callable[[], None]:
        """Subscribe to an input from other people's nodes, whatever their QoS. Each message acts once.

        While one of our own nodes in `source` runs, the topic is that node's, and is simply reliable:
        its publisher counts subscriptions to know that everyone listens.
        """
        if self._peers.intersection(source):
            return self.subscribe(topic, kind, callback, source, wakes=wakes, raw=raw)
        listener = Listener(self._ros, topic, kind, callback, raw)
        self._polled.append(listener.drain)  # also when it wakes, for a copy that waits
        if wakes:
            self._wake_on(listener.reliable, listener.drain)
            self._wake_on(listener.best_effort, listener.drain)
        return listener.drain

    def _wake_on(self, subscription: Any, drain: Callable[[], None]) -> None:
        self._waking.append((subscription, drain))
        self._wait_set = None

    def unmatched(self) -> list[str]:
        return [topic for topic, count, needed in self._needs if needed and count() < needed]

    def spin(self, timeout: float = POLL) -> None:
        """Wait until a waking topic has messages, and hand them over."""
        if self._wait_set is None:
            self._wait_set = rclpy_implementation.WaitSet(
                len(self._waking), 0, 0, 0, 0, 0, self._ros.context.handle
            )
        self._wait_set.clear_entities()
        for subscription, _ in self._waking:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(min(max(timeout, 0.0), POLL) * SECOND))
        for index, (_, drain) in enumerate(self._waking):
            if self._wait_set.is_ready("subscription", index):
                drain()
        if time.monotonic() - self._polled_at >= POLL:
            self.poll()

    def poll(self) -> None:
        self._polled_at = time.monotonic()
        for drain in self._polled:
            drain()
        for service in self._ros.services:
            while (taken := service.handle.service_take_request(service.srv_type.Request))[1]:
                request, header = taken
                service.send_response(service.callback(request, service.srv_type.Response()), header)

    @staticmethod
    def _drain(subscription: Any) -> None:
        take, kind, raw = subscription.handle.take_message, subscription.msg_type, subscription.raw
        while taken := take(kind, raw):
            subscription.callback(taken[0])
