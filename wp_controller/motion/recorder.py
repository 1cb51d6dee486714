"""Collects a Recording, sample by sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.sample import Sample


class Recorder:
    """Keeps what it is given as it is, so that adding a sample costs next to nothing."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = tuple(joints)
        self._rows: list[tuple[Sample, Array, Array]] = []

    def add(self, sample: Sample, reference: Array, command: Array) -> None:
        """`reference` has the shape (2, joints), in rad and rad/s, and `command` (joints,)."""
        self._rows.append((sample, reference, command))

    def recording(self) -> Recording:
        """All that was added, which must be one sample or more."""
        samples, references, commands = zip(*self._rows, strict=True)
        time, position, velocity, effort = zip(*samples, strict=True)
        wanted = np.array(references)
        return Recording(
            time=np.array(time),
            reference_position=wanted[:, 0],
            reference_velocity=wanted[:, 1],
            position=np.array(position),
            velocity=np.array(velocity),
            command=np.array(commands),
            effort=None if any(row is None for row in effort) else np.array(effort),
            joints=self._joints,
        )
