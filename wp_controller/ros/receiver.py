"""A thread for the topics that arrive at the control rate.

An executor rebuilds its wait set from all of the node's entities for every message, which takes
longer than a control cycle's own work. This waits on the few subscriptions alone, in the way of
`rclpy.wait_for_message`, and goes on while the main thread learns or writes to the disk.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from wp_controller.ros.process import Process


class NotForTheExecutor(ReentrantCallbackGroup):
    """A callback group that no executor runs, for a subscription or client that is polled."""

    def can_execute(self, entity: object) -> bool:
        return False


class Receiver:
    """Takes the messages of a few topics, in a thread of its own or in each call of `turn`."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._subscriptions: list[tuple[Subscription, Callable[[Any], None]]] = []
        self._group = NotForTheExecutor()
        self._running = False
        self._error: Exception | None = None

    def subscribe(
        self,
        kind: type,
        topic: str,
        take: Callable[[Any], None],
        depth: int,
        reliable: bool = False,
        latched: bool = False,
    ) -> None:
        """Call `take` with each message of `topic`. Subscribe before the first turn.

        Best effort, the default, matches any publisher.
        """
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=depth, reliability=policy)
        if latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        node = self._process.node
        subscription = node.create_subscription(kind, topic, take, qos, callback_group=self._group)
        self._subscriptions.append((subscription, take))

    def check(self) -> None:
        """Raise, in the caller's thread, the first thing that a callback raised."""
        if self._error:
            raise self._error

    @contextmanager
    def running(self) -> Iterator[None]:
        """Take messages in a thread of its own, and unsubscribe at the end."""
        self._running = True
        thread = threading.Thread(target=self._run, daemon=True)
        if self._subscriptions:
            thread.start()
        try:
            yield
        finally:
            self._running = False
            if self._subscriptions:
                thread.join(2.0)  # a policy may hang
            for subscription, _ in self._subscriptions:
                self._process.node.destroy_subscription(subscription)

    def turn(self, timeout: float) -> bool:
        """Wait at most `timeout` seconds, and take a message from each topic. False if none."""
        waits = self._waits
        waits.clear_entities()
        for subscription, _ in self._subscriptions:
            waits.add_subscription(subscription.handle)
        waits.wait(round(timeout * 1e9))
        came = False
        for subscription, take in self._subscriptions:
            try:
                if taken := subscription.handle.take_message(subscription.msg_type, False):
                    came = True
                    take(taken[0])
            except Exception as error:
                self._error = self._error or error
                self._process.wake()
        return came

    def discard(self, kind: type) -> None:
        """Drop the queued messages of one type. Left as bytes, they go faster than any can come."""
        for subscription, _ in self._subscriptions:
            while subscription.msg_type is kind and subscription.handle.take_message(kind, True):
                pass

    @cached_property
    def _waits(self) -> Any:
        context = self._process.node.context.handle
        return rclpy_implementation.WaitSet(len(self._subscriptions), 0, 0, 0, 0, 0, context)

    def _run(self) -> None:
        while self._running:
            self.turn(0.05)
