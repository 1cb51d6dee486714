"""The recent trials of each group, and the surface through them."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.learners.cautious.credit_assignment import Reading
from wp_controller.learners.fitted.log_scale import log_costs
from wp_controller.learners.fitted.surface import Surface

WINDOW = 24  # trials

# What makes a log reading a poor guide to the anchor's surroundings, as standard deviations.
NOISE = 0.071  # at first; then each group's is estimated
NOISE_RATE = 0.04
FAR = 0.19  # per square reach from the anchor
OLD = 0.055  # per square root of its age in trials: the plant drifts, and other groups move
HIGH = 0.15  # per log of its cost over the lowest: beside a cliff nothing is smooth


class TrialWindow:
    """A group's readings are its terms, and last the log of its strain."""

    SAVED = fields("points", "readings", "completed", "noise")

    def __init__(self) -> None:
        self.points = np.zeros(0)  # group, trial, parameter
        self.readings = np.zeros(0)  # group, reading, trial
        self.completed = np.zeros(0, bool)
        self.noise = np.zeros(0)

    def begin(self, point: Array, readings: Array) -> None:
        """Start from one trial: `point` (groups, parameters) and `readings` (groups, readings)."""
        self.points, self.readings = point[:, None], readings[..., None]
        self.completed, self.noise = np.ones(1, bool), np.full(len(point), NOISE)

    def add(self, point: Array, readings: Array, completed: bool) -> None:
        """Append a trial, in the shapes of `begin`, and forget any beyond WINDOW."""
        self.points = np.concatenate([self.points, point[:, None]], axis=1)[:, -WINDOW:]
        self.readings = np.concatenate([self.readings, readings[..., None]], axis=2)[..., -WINDOW:]
        self.completed = np.append(self.completed, completed)[-WINDOW:]

    def fit(self, anchor: Array, metric: Array, kinds: Array) -> Surface:
        """The surface of the log readings, which is truest near `anchor` (groups, parameters).

        `metric` and `kinds` are those of Surface.
        """
        logs = _logs(self.readings)
        cost = log_total(logs)
        distance = (((self.points - anchor[:, None]) * metric[:, None]) ** 2).sum(axis=2)
        variance = self.noise[:, None] ** 2 + OLD**2 * np.arange(self.completed.size)[::-1]
        variance += (FAR * distance) ** 2 + (HIGH * (cost - cost.min(axis=1, keepdims=True))) ** 2
        surface = Surface(self.points, logs, variance, metric, kinds)
        if self.completed.size > 4:
            misfit = np.minimum(surface.misfit[:, :-1], 6).mean(axis=2).max(axis=1)
            self.noise = np.clip(self.noise * misfit**NOISE_RATE, 0.02, 0.6)
        return surface

    def from_logs(self, logs: Array) -> Array:
        """The readings that the surface's `logs` stand for. Both are (groups, readings)."""
        floor = self.readings[:, :-1, -1] - np.exp(_logs(self.readings)[:, :-1, -1])
        return np.column_stack([floor + np.exp(logs[:, :-1]), logs[:, -1]])

    def surprise(self, expected: Array) -> Array:
        """How far each group's worst log reading in the last trial was above `expected`.

        That has the shape (groups, readings), and the result (groups,).
        """
        logs = _logs(np.concatenate([self.readings, expected[..., None]], axis=2))
        return (logs[..., -2] - logs[..., -1]).max(axis=1)


def readings_of(reading: Reading) -> Array:
    """A trial's terms and the log of its strain, shape (groups, readings)."""
    return np.column_stack([reading.terms, np.log(np.maximum(reading.strain, 0.01))])


def log_total(logs: Array) -> Array:
    """The log of the sum of each group's terms, from (groups, readings, n) to (groups, n)."""
    return np.logaddexp.reduce(logs[:, :-1], axis=1)


def _logs(readings: Array) -> Array:
    return np.concatenate([log_costs(readings[:, :-1]), readings[:, -1:]], axis=1)
