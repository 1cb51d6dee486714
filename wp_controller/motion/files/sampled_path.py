"""A path as a file gives it, and the limits on its size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.spelling import fold, listing

MAX_DURATION = 900.0  # s
MAX_SAMPLES = 1_000_000
MAX_VALUES = 32_000_000  # samples times joints


@dataclass(frozen=True)
class SampledPath:
    """Joint positions over time, and where in its file each sample was written.

    Attributes:
        time: In s from any origin, shape (samples,).
        positions: In rad, or m for a prismatic joint, shape (samples, joints).
        lines: The line or the message that each sample comes from, shape (samples,).
        place: Turns one of `lines` into the start of an error message.
        velocities: In rad/s, if the controller would interpolate with them.
        accelerations: In rad/s², likewise.
    """

    joints: Sequence[str]
    time: Array
    positions: Array
    lines: np.ndarray
    place: Callable[[int], str]
    velocities: Array | None = None
    accelerations: Array | None = None

    def error(self, sample: int | np.integer, message: str) -> BadInput:
        """An error that says where a sample is."""
        return BadInput(f"{self.place(int(self.lines[sample]))}: {message}")

    def only(self, kept: slice | np.ndarray) -> SampledPath:
        """Some of the samples of a path that has positions alone."""
        return replace(
            self, time=self.time[kept], positions=self.positions[kept], lines=self.lines[kept]
        )


def most_samples(joints: int) -> int:
    """How many samples a file may hold, when this many joints are read from it."""
    return min(MAX_SAMPLES, MAX_VALUES // max(joints, 1))


def columns(names: Sequence[str], joints: Sequence[str], place: str) -> list[int]:
    """The index in `names` of each joint. Letter case counts only where it tells two apart."""
    found = []
    for joint in joints:
        matches = [k for k, name in enumerate(names) if name == joint] or [
            k for k, name in enumerate(names) if fold(name) == fold(joint) and name not in joints
        ]
        if not matches:
            named = listing([name[:80] for name in names if name]) or "none"
            raise BadInput(f"{place}: the joint {joint} is missing. The names here are: {named}")
        if len(matches) > 1:
            raise BadInput(f"{place}: {joint} is named more than once")
        found += matches
    return found
