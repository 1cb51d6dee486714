"""Tidying what was captured from a live robot, by a bag or by `record`."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.files.samples import Samples

MARGIN = 0.5  # s of rest that stay at each end
NOISE_TIME = 0.1  # s at each end that show how much a joint at rest seems to move
STILL = 1e-4  # rad


def trimmed(samples: Samples) -> Samples:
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
