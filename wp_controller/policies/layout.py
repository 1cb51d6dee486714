"""What a plant gives a policy, and what it takes from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

SIGNALS = (
    "error",  # reference - position
    "error_integral",
    "error_rate",
    "reference_velocity",
    "reference_acceleration",
    "position",
    "velocity",
)


@dataclass(frozen=True)
class Layout:
    """The names of the entries of the state, and of the commands."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    levels: tuple[float, ...] = ()  # the only commands that the plant takes, if it is discrete


def joint_layout(joints: Sequence[str]) -> Layout:
    """A block of one entry per joint for each of SIGNALS, then the time in the trial, in s."""
    inputs = [f"{joint}.{signal}" for signal in SIGNALS for joint in joints]
    return Layout((*inputs, "time"), tuple(joints))
