"""What the joints did in one trial."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array


@dataclass(frozen=True)
class Recording:
    """The signals of one trial. All but `time` have the shape (ticks, joints).

    Attributes:
        time: The time of each tick in s, shape (ticks,).
        reference_position: What the controller was asked to follow, in rad.
        reference_velocity: Its rate, in rad/s.
        position: As measured, in rad.
        velocity: As measured, in rad/s.
        command: The controller's output: N m, rad/s or rad, by its command interface.
        effort: As measured, in the driver's unit. None if the driver does not report it.
        joints: The names of the columns, where they are known.
    """

    time: Array
    reference_position: Array
    reference_velocity: Array
    position: Array
    velocity: Array
    command: Array
    effort: Array | None = None
    joints: tuple[str, ...] = ()

    @property
    def error(self) -> Array:
        """The reference minus the position, in rad, shape (ticks, joints)."""
        return self.reference_position - self.position

    def during(self, ticks: slice) -> Recording:
        """The recording of those ticks alone."""
        fields: Any = {
            k: v[ticks] if isinstance(v, np.ndarray) else v for k, v in vars(self).items()
        }
        return Recording(**fields)

    def of(self, joints: Sequence[str]) -> Recording:
        """With the columns of `joints`. Those of a joint that it lacks are 0."""
        places = {joint: k for k, joint in enumerate(self.joints)}
        columns = [places.get(joint, 0) for joint in joints]
        known = [joint in places for joint in joints]
        fields: Any = {
            name: np.where(known, signal[:, columns], 0.0) if np.ndim(signal) == 2 else signal
            for name, signal in vars(self).items()
        }
        return Recording(**fields | {"joints": tuple(joints)})

    def resampled(self, signal: Array, times: Array) -> Array:
        """A signal of this recording, shape (ticks, columns), interpolated at `times` in s."""
        return np.column_stack([np.interp(times, self.time, column) for column in signal.T])
