"""The margins that gains have to keep, as tests of stability."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.frequency_response.response import Plant
from wp_controller.learners.frequency_response.stability import Poles, poles

TESTS = 3  # the loops as they are, with more gain, and with more lag


@dataclass(frozen=True)
class Requirement:
    """The margins hold in every pose, for all the joints that have a tuned gain at once.

    Attributes:
        deviations: By how many standard deviations the response is made larger and later.
        share: Of the margins in dB and in degrees, for when the bounds allow no more.
    """

    plant: Plant
    margins: Margins
    deviations: float = 1.0
    share: float = 1.0

    @property
    def cases(self) -> Indices:
        """Every pose with every test, shape (cases, 2)."""
        return np.argwhere(np.ones((len(self.plant.twist), TESTS if self.margins.phase else 2)))

    def poles(self, gains: Array, cases: Indices) -> Poles:
        """The lightly damped poles in these cases, under gains of the shape (joints, 4)."""
        plant, (pose, test) = self.plant, cases.T
        tests = np.array([0, np.log(self.margins.gain), -1j * np.radians(self.margins.phase)])
        asked = self.share * tests[test] * np.where(pose < plant.lasting, 1, CONSTANTS.in_passing)
        error = self.deviations * plant.response.uncertainty * np.exp(-0.25j * np.pi)
        factors = np.exp(asked[:, None, None] * plant.loop.tuned.any(axis=1) + error)
        return poles(plant, gains, pose, factors)

    def failures(self, gains: Array) -> int:
        """The number of cases that are unstable under gains of the shape (joints, 4)."""
        return int(np.count_nonzero(self.poles(gains, self.cases).unstable))
