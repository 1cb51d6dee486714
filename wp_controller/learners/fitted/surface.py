"""A Gaussian process for each group, with slopes that the groups share.

The constants were fitted on simulated arms.
"""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array

# Prior standard deviations, in log cost and in reaches.
LEVEL = 5.0
SHARED_SLOPE = 1.11
OWN_SLOPE = 0.126
BUMP = 0.778
LENGTH = 0.604  # of a bump


class Surface:
    """Each reading is a level, plus a plane, plus smooth bumps (Matérn 3/2).

    Most of the plane's slope is common to all parameters of one kind. So a single trial, which
    moves each of six joints in another direction, already tells the slopes of p, i and d.

    Axes: g groups, t trials, c candidates, p a group's parameters, k kinds, r readings.
    """

    def __init__(
        self, points: Array, readings: Array, noise: Array, metric: Array, kinds: Array
    ) -> None:
        """Takes points (g t p), readings (g r t), noise variances (g t), the weight of each
        parameter in a distance (g p), and 1 where a parameter is of a kind (g p k)."""
        self._metric, self._kinds, self._origin = metric[:, None], kinds, points[:, -1:]
        points = points - self._origin
        self._points, self._features = points * self._metric, points @ kinds
        covariance = self._covariance(points) + noise[..., None] * np.eye(points.shape[1])
        self._inverse = np.linalg.inv(covariance)
        self._level = readings.mean(axis=2, keepdims=True)
        centred = readings - self._level

        # The shared slopes, by generalised least squares over all groups.
        weighted = self._inverse @ self._features
        precision = np.tensordot(self._features, weighted, axes=([0, 1], [0, 1]))
        self._slope_covariance = np.linalg.inv(precision + np.eye(len(precision)) / SHARED_SLOPE**2)
        self._slopes = (centred @ weighted).sum(axis=0) @ self._slope_covariance

        self._weights = (centred - self._slopes @ _turned(self._features)) @ self._inverse
        self.smoothed = readings - noise[:, None] * self._weights
        # Each reading's squared error when it is left out, over what the model expects (g r t).
        self.misfit = self._weights**2 / np.einsum("gtt->gt", self._inverse)[:, None]

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The readings (g r c) at `x` (g c p), and their standard deviation (g c)."""
        x = x - self._origin
        covariance, features = self._covariance(x), x @ self._kinds
        gain = covariance @ self._inverse
        unseen = features - gain @ self._features
        variance = LEVEL**2 + BUMP**2 + OWN_SLOPE**2 * _dot(x * self._metric, x * self._metric)
        variance += _dot(unseen @ self._slope_covariance, unseen) - _dot(gain, covariance)
        return self._mean(covariance, features), np.sqrt(np.maximum(variance, 0))

    def slopes(self, x: Array) -> Array:
        """The slope of each reading (g r p) at `x` (g p)."""
        around = x[:, None] - self._origin + 0.01 * np.eye(x.shape[1] + 1, x.shape[1], -1)
        mean = self._mean(self._covariance(around), around @ self._kinds)
        return (mean[..., 1:] - mean[..., :1]) / 0.01

    def _mean(self, covariance: Array, features: Array) -> Array:
        return self._level + self._weights @ _turned(covariance) + self._slopes @ _turned(features)

    def _covariance(self, x: Array) -> Array:
        """Between `x` and the trials (g c t), apart from the shared slopes."""
        a, b = x * self._metric, self._points
        inner = a @ _turned(b)
        squared = _dot(a, a)[..., None] + _dot(b, b)[:, None] - 2 * inner
        r = np.sqrt(3 / LENGTH**2 * np.abs(squared))  # rounding can make it negative
        return LEVEL**2 + OWN_SLOPE**2 * inner + BUMP**2 * (1 + r) * np.exp(-r)


def _turned(a: Array) -> Array:
    return a.swapaxes(1, 2)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)
