"""A Correction, on the joints of a controller."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.correction import Correction
from wp_controller.serving.controller import Controller


class Offsets:
    """The command minus the path, by the controller's joints. It is 0 where nothing was learned."""

    def __init__(self, correction: Correction, controller: Controller) -> None:
        self._correction = correction
        self._controller = controller
        self._columns = [controller.joints.index(joint) for joint in correction.joints]
        self.lead = correction.lead  # s

    def at_rest(self, pose: Array) -> Array:
        """The offset that holds `pose`. Both have shape (joints,), in rad."""
        offset = np.zeros_like(pose)
        offset[self._columns] = self._correction.at_rest(self._own(pose[None])[0])
        return offset

    def along(self, path: Array, period: float) -> Array:
        """The offset along `path`. Both have shape (ticks, joints), in rad, `period` s apart."""
        own = self._own(path)
        offset = np.zeros_like(path)
        offset[:, self._columns] = self._correction.command(own, period) - own
        return offset

    def is_repeated(self, path: Array, period: float) -> bool:
        """Whether `path`, given as for `along`, has a finer correction of its own."""
        return self._correction.is_repeated(self._own(path), period)

    def _own(self, path: Array) -> Array:
        """The correction's columns. Where it has faded, joints that wrap are taken within ±π."""
        middle = path[len(path) // 2]
        turns = self._controller.turns(middle)
        if turns.any() and not self._correction.at_rest(middle[self._columns]).any():
            path = path - turns
        return path[:, self._columns]
