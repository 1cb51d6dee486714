"""From a controller's output to the command, for effort, velocity and position interfaces."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.limits import per_joint
from wp_controller.rigs.direct.settings import DirectSettings


class Drive(NamedTuple):
    """What the hold or a policy asks for at one sample."""

    reference: Array  # rows of position and velocity, each of shape (joints,)
    output: Array  # N m, rad/s or rad, shape (joints,)


class CommandInterface:
    """An effort or a velocity is the output itself. A position is the reference plus the output.

    Outputs and commands have the shape (joints,), in N m, rad/s or rad.
    """

    def __init__(self, settings: DirectSettings) -> None:
        count, limits = len(settings.joints), settings.limits
        self._name = settings.interface
        self._lower = per_joint(limits.lower, count, -np.inf)
        self._upper = per_joint(limits.upper, count)
        self.saturation = per_joint(limits.command, count)  # outputs are clipped here, with no trip
        self.largest_output = self.saturation
        if self._name == "effort":
            self.largest_output = np.minimum(self.saturation, per_joint(limits.effort, count))

    def command(self, drive: Drive) -> Array:
        """The command for `drive`, within the limits."""
        output = clip(drive.output, self.largest_output)
        if self._name == "position":
            return np.clip(drive.reference[0] + output, self._lower, self._upper)
        return output

    def demanded_effort(self, output: Array) -> Array | None:
        """The effort in N m that `output` asks for. None unless commands are efforts."""
        return clip(output, self.saturation) if self._name == "effort" else None


def clip(values: Array, size: Array) -> Array:
    """Clip `values` to ±`size`, of the same shape. np.clip takes several times as long."""
    return np.minimum(np.maximum(values, -size), size)
