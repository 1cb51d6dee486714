"""Tidying what was captured from a live robot, by a bag or by `record`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.path import Motion

MARGIN = 0.5  # s of rest that stay at each end
NOISE_TIME = 0.1  # s at each end that show how much a joint at rest seems to move
STILL = 1e-4  # rad
MAX_RESTART = 0.1  # rad: a larger step is more than an arm's standing error
HELD = 0.05  # s for which the reference stands still before a restart
FADE = Motion.stops([0, 0.5], np.array([[1.0], [0.0]]))


def without_restarts(samples: SampledPath) -> SampledPath:
    """A controller's reference, with the step at the start of each goal spread over half a second.

    A goal starts from the measured position, so the reference steps by the standing error.
    """
    time, positions = samples.time, samples.positions.copy()
    for given, position in zip(samples.positions.T, positions.T, strict=True):
        steps = np.diff(given)
        size = np.abs(steps)
        lone = (size[1:-1] > STILL + 4 * size[2:]) & (size[1:-1] <= MAX_RESTART) & (size[:-2] == 0)
        for k in np.flatnonzero(lone) + 1:
            if not steps[np.searchsorted(time, time[k] - HELD) : k].any():
                after = slice(k + 1, np.searchsorted(time, time[k] + FADE.duration))
                position[after] -= steps[k] * FADE.along(time[after] - time[k])[:, 0, 0]
    return replace(samples, positions=positions)


def trimmed(samples: SampledPath) -> SampledPath:
    """Without the rest before and after the motion, but for a margin."""
    time, positions = samples.time, samples.positions
    first = time[0] + _rest(time - time[0], positions) - MARGIN
    last = time[-1] - _rest(time[-1] - time[::-1], positions[::-1]) + MARGIN
    kept = slice(np.searchsorted(time, first), np.searchsorted(time, last, "right"))
    return samples.only(kept) if first < last else samples


def _rest(time: Array, positions: Array) -> float:
    """For how many seconds every joint stays where it starts."""
    band = STILL + 3 * np.ptp(positions[time <= NOISE_TIME], axis=0)
    away = ((positions > positions[0] + band) | (positions < positions[0] - band)).any(axis=1)
    return float(time[away.argmax()])
