"""What a trajectory controller reports of each control cycle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from wp_controller.core.arrays import Array


@dataclass(frozen=True)
class ArmState:
    """One control cycle. Arrays follow the controller's joints."""

    stamp: int  # ns on the controller's clock
    time: float  # s since the start of the trajectory that it follows
    reference: Array  # (2, joints): rad and rad/s
    measured: Array  # (joints,), rad, in the same turn as the reference
    moving: bool  # whether the reference moves
    speed: float = 1.0  # the speed slider, from 0 to 1


def nanoseconds(span: Any) -> int:
    """A Time or a Duration message, in ns."""
    return span.sec * 10**9 + span.nanosec


def elapsed(reference: Any, measured: Any) -> float:
    """How many s of its trajectory a controller has run, from two points that it reports.

    UR's scaled controller on Humble fills in only the second.
    """
    return (nanoseconds(reference.time_from_start) or nanoseconds(measured.time_from_start)) / 1e9
