"""The bounded memory of the trials, from which the inverse model is fitted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.correction import terms
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.dead_time import DEAD_TIMES, dead_time_misfit
from wp_controller.learners.correction.signals import (
    DEGREE,
    interpolate,
    single,
    smooth,
    smooth_at,
    spread,
    time_scale,
)


@dataclass(frozen=True)
class TrainingSet:
    """Measured states, each with the offset of the command that led to it one dead time before."""

    state: Array  # (STATE_ROWS, joints, samples)
    offset: Array  # (joints, samples), rad
    age: Array  # (samples,), trials
    misfit: Array  # of each of DEAD_TIMES, over all trials

    @classmethod
    def empty(cls, joints: int) -> TrainingSet:
        state = np.zeros((terms.STATE_ROWS, joints, 0))
        return cls(state, np.zeros((joints, 0)), np.zeros(0), np.zeros(len(DEAD_TIMES)))

    @property
    def dead_time(self) -> float:
        """The time from a command to the start of its effect, in s."""
        return float(DEAD_TIMES[np.argmin(self.misfit)])

    def with_trial(self, command: Array, measured: Array, period: float) -> TrainingSet:
        """These samples and those of a trial, whose arrays have shape (joints, ticks)."""
        # Noise in the terms would shrink their weights. One filter on both sides of the
        # regression takes it out, and leaves the weights as they are.
        spacing = time_scale(command, period)
        ticks = _ticks(command.shape[1], period, spacing)
        rows = terms.state(measured, period, 0.0)
        state = np.array([smooth_at(row, ticks, period, spacing) for row in rows])
        command = smooth(smooth(command, period), period, spacing)
        misfit = self.misfit + dead_time_misfit(state, trust(state), command, ticks, period)
        dead_time = DEAD_TIMES[np.argmin(misfit)]
        offset = interpolate(command, ticks - dead_time / period) - state[terms.POSITION]

        earlier = _advance(self.state, dead_time - self.dead_time)
        moved = earlier[terms.POSITION] - self.state[terms.POSITION]
        state = np.concatenate([earlier, state], axis=-1)
        offset = np.concatenate([self.offset - moved, offset], axis=-1)
        age = np.concatenate([self.age + 1, np.zeros(len(ticks))])
        keep = np.flatnonzero(age < CONSTANTS.trials)
        keep = keep[spread(len(keep), CONSTANTS.samples)]
        state, offset, age = (single(x.take(keep, -1)) for x in (state, offset, age))
        return TrainingSet(state, offset, age, misfit)


def trust(state: Array) -> Array:
    """The relative precision of each sample, shape (joints, samples): low where a joint sticks."""
    moving = np.minimum(np.abs(state[terms.DIRECTION]), 1.0) ** 8
    return CONSTANTS.stuck_weight + (1 - CONSTANTS.stuck_weight) * moving


def _ticks(length: int, period: float, spacing: float) -> Indices:
    """The ticks to sample. Near the ends, the filters would see a moving arm stop dead."""
    margin = min(math.ceil(2 * spacing / period), (length - 1) // 2)
    count = math.ceil((length - 2 * margin) * min(period / spacing, 1))
    return margin + spread(length - 2 * margin, min(count, CONSTANTS.samples // 4))


def _advance(state: Array, time: float) -> Array:
    """The state with its position and derivatives `time` s later, by Taylor's series."""
    later = state.astype(float)
    for row in range(DEGREE):
        for order in range(1, DEGREE + 1 - row):
            later[row] += state[row + order] * time**order / math.factorial(order)
    return later
