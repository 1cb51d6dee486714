"""Costs that the plant reports as it runs. Each belongs to the trial whose time span holds it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.trial import WHOLE

MAX_READINGS = 1_000_000  # per trial
MAX_WIDTH = 1000  # costs in one reading
SPIKE = 100  # a reading this many times the median of its neighbours is a fault of measurement


class RunningCost:
    """Takes `[time, cost, ...]` in any order. Several costs are one per group, or else terms."""

    def __init__(self, groups: Sequence[str]) -> None:
        self._groups = groups
        self._readings: deque[Sequence[float]] = deque(maxlen=MAX_READINGS)
        self._width = 0
        self.latest = -math.inf  # s

    @property
    def heard(self) -> bool:
        """Whether any well-formed reading has come."""
        return self._width > 0

    def add(self, reading: Sequence[float]) -> None:
        """Passes over a reading that is malformed, or not as wide as the first."""
        if not 2 <= len(reading) <= MAX_WIDTH + 1 or not math.isfinite(reading[0]):
            return
        self._width = self._width or len(reading)
        if len(reading) != self._width:
            return
        self._readings.append(reading)
        self.latest = max(self.latest, reading[0])

    def during(self, times: Array) -> dict[str, dict[str, Array]] | None:
        """The costs at `times` (s, shape (ticks,)), by group and term. Forgets older readings.

        Returns None if the readings do not cover those times, or hold NaN.
        """
        rows = np.array([self._readings.popleft() for _ in range(len(self._readings))])
        rows = rows.reshape(-1, self._width or 2)
        first, last = times[0] + 1e-7, times[-1] + 1e-7  # stamps pass through nanoseconds
        self._readings.extend(rows[rows[:, 0] > last])
        rows = rows[(rows[:, 0] > first) & (rows[:, 0] <= last)]
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        if not len(rows) or np.isnan(rows).any() or _has_hole(rows[:, 0], first, last):
            return None
        rows = rows[~_spikes(rows[:, 1:].sum(axis=1))]
        columns = [np.interp(times, rows[:, 0], column) for column in rows.T[1:]]
        if len(columns) == len(self._groups) > 1:
            return {g: {"cost": column} for g, column in zip(self._groups, columns, strict=True)}
        return {WHOLE: {f"cost {k}": column for k, column in enumerate(columns, 1)}}


def _has_hole(times: Array, first: float, last: float) -> bool:
    gaps = np.diff([first, *times, last])
    return bool(gaps.max() > max(0.2 * (last - first), 3 * np.median(gaps)))


def _spikes(costs: Array) -> Mask:
    size = np.abs(costs)
    usual = np.median(sliding_window_view(np.pad(size, 4, "reflect"), 9), axis=1)
    return (size > SPIKE * usual) & (usual > 0) & np.isfinite(size)
