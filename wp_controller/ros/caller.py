"""Calls a service without blocking and without an executor, so that any one thread can."""

from __future__ import annotations

import math
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from wp_controller.ros.receiver import NotForTheExecutor

RETRY = 0.15  # s after which a request is first sent again. The wait doubles, up to:
SLOWEST_RETRY = 2.0  # s


class Caller:
    """Has one call open at a time: a new one replaces it, also if it has not been delivered yet."""

    def __init__(self, node: Node, kind: Any, service: str) -> None:
        # With a full history Fast DDS asks for an acknowledgement at once, and not after 3 s.
        self._client = node.create_client(
            kind, service, qos_profile=QoSProfile(depth=1), callback_group=NotForTheExecutor()
        )
        self._kind = kind
        self._request: Any = None
        self._reply: Any = None
        self._numbers: list[int] = []
        self._retry = self._due = math.inf

    @property
    def ready(self) -> bool:
        """Whether the service has been discovered."""
        return bool(self._client.service_is_ready())

    def call(self, request: Any, repeat: bool = True) -> None:
        """Send a request. With `repeat`, polling for the reply sends it again now and then."""
        self._request, self._reply, self._numbers = request, None, []
        self._retry = RETRY if repeat else math.inf
        self._send()

    def reply(self) -> Any:
        """The reply to the open call, or None if it has not come."""
        while self._reply is None:
            header, reply = self._client.handle.take_response(self._kind.Response)
            if header is None:
                break
            if header.request_id.sequence_number in self._numbers:
                self._reply = reply
        if self._reply is None and time.monotonic() > self._due:
            self._retry = min(2 * self._retry, SLOWEST_RETRY)
            self._send()
        return self._reply

    def _send(self) -> None:
        self._numbers.append(self._client.handle.send_request(self._request))
        self._due = time.monotonic() + self._retry
