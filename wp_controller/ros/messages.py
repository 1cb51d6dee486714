"""Times in ROS messages, and the quality of service of a latched topic."""

from __future__ import annotations

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def nanoseconds(time: Any) -> int:
    """A Time or a Duration message, in ns."""
    return int(time.sec * 10**9 + time.nanosec)


def seconds(time: Any) -> float:
    """A Time or a Duration message, in s."""
    return nanoseconds(time) / 1e9


def set_nanoseconds(time: Any, count: int) -> None:
    """Set a Time or a Duration message to `count` ns."""
    time.sec, time.nanosec = divmod(count, 10**9)
