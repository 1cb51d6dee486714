"""The time from a command to the start of its effect, as distinct from the lag that follows."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.correction import terms
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.regression import ROUNDING
from wp_controller.learners.correction.signals import interpolate
from wp_controller.learners.correction.terms import ACCELERATION, POSITION, SPEED

DEAD_TIMES = np.arange(0, CONSTANTS.longest_delay, CONSTANTS.delay_step)  # s


def dead_time_misfit(
    state: Array, trust: Array, command: Array, ticks: Indices, period: float
) -> Array:
    """How badly the terms of the inverse model explain a trial, for each of DEAD_TIMES.

    Args:
        state: The measured state at `ticks`, shape (STATE_ROWS, joints, samples).
        trust: The relative precision of each sample, shape (joints, samples).
        command: The smoothed command, shape (joints, all ticks).

    Returns:
        The negative log likelihood, up to a constant and a factor.
    """
    sent = interpolate(command, (ticks - DEAD_TIMES[:, None] / period).ravel())
    offsets = sent.reshape(len(command), len(DEAD_TIMES), -1) - state[POSITION][:, None]
    angle = state[POSITION] - state[POSITION].mean(axis=1, keepdims=True)
    misfit = np.zeros(len(DEAD_TIMES))
    for block, body in terms.blocks(len(command)):
        shared = body.evaluate(angle[block], state[SPEED, block], state[ACCELERATION, block])
        shared = shared.T * body.scales
        kernel = shared @ shared.T
        for j in range(block.start, block.stop):
            own = state[1:, j].T * terms.OWN_SCALES
            covariance = kernel + own @ own.T
            covariance += np.diag(CONSTANTS.delay_noise**2 / trust[j] + ROUNDING * covariance.max())
            distance = np.sum(offsets[j].T * np.linalg.solve(covariance, offsets[j].T), axis=0)
            misfit += trust[j].mean() * np.log1p(distance)
    return misfit - misfit.min()
