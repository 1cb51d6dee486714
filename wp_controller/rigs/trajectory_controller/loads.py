"""What it takes to hold an arm still, at the poses along its path."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording

STRETCH = 0.25  # s of a slow pass that make one row


@dataclass
class Loads:
    """The controller's output at each of `poses`. Both have the shape (rows, joints)."""

    poses: Array  # rad
    outputs: Array  # N m

    def at(self, pose: Array) -> Array:
        """The output at the nearest known pose."""
        return self.outputs[np.abs(self.poses - pose).max(axis=1).argmin()]

    def learn(self, slow_pass: Recording) -> None:
        """Add the mean of each stretch of a pass that is slow enough to show only the weight."""
        count = int(np.ptp(slow_pass.time) / STRETCH) + 1
        poses, outputs = (
            [stretch.mean(axis=0) for stretch in np.array_split(signal, count)]
            for signal in (slow_pass.position, slow_pass.command)
        )
        self.poses = np.vstack([self.poses, poses])
        self.outputs = np.vstack([self.outputs, outputs])
