"""A sum-of-exponentials model of one cost that many parameters add to.

The constants were fitted on simulated arms.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.core.snapshot import fields

FALL = 1.65  # exponents, per reach
RISE = 2.98
HIDDEN = 4.31  # logs by which a gain's rising part is expected to start below its falling part

# Prior standard deviations of the log sizes: what a kind has in common, and each one's own.
KIND_FALL = 2.87
KIND_RISE = 6.07
OWN_FALL = 2.2
OWN_RISE = 3.66
TILT = 0.413
LEVEL = 5.0
OPPOSED = 0.5  # correlation: a parameter that starts low has a large fall and a small rise

LONGEST_UPDATE = 0.563  # of a log size, in one Gauss-Newton step


class Posterior(NamedTuple):
    """The linearised posterior that the last Gauss-Newton step leaves."""

    logs: Array  # the fitted log costs, shape (trials,)
    cross: Array  # the prior covariance of weights and log costs, shape (weights, trials)
    precision: Array  # of the log costs, shape (trials, trials)


class SumOfExponentials:
    """cost = e^(level + tilt) Σ (e^(a − FALL x) + e^(b + RISE x)), over the parameters x.

    Each parameter has a part that falls as it grows (tracking, say) and a part that rises
    (roughness). The tilt is linear in the mean of each kind. The model is convex, so a slope
    also tells how far away the optimum is. `weights` is a, b, the tilts and the level.
    """

    SAVED = fields("weights")

    def __init__(self, kinds: Indices, gains: Array) -> None:
        n, of_kind = kinds.size, np.eye(kinds.max() + 1)[kinds]
        self._n, self._mean_of_kind = n, of_kind / of_kind.sum(axis=0)
        self._exponents = np.array([-FALL, RISE])
        opposed = -OPPOSED * OWN_FALL * OWN_RISE
        own = np.kron([[OWN_FALL**2, opposed], [opposed, OWN_RISE**2]], np.eye(n))
        common = np.kron(np.diag([KIND_FALL**2, KIND_RISE**2]), of_kind @ of_kind.T)
        self._prior = np.diag([0.0] * 2 * n + [TILT**2] * of_kind.shape[1] + [LEVEL**2])
        self._prior[: 2 * n, : 2 * n] = own + common
        self._guess = np.zeros(len(self._prior))
        self._guess[n : 2 * n] = -HIDDEN * gains
        self.weights = self._guess

    def forget(self) -> None:
        """Go back to the prior."""
        self.weights = self._guess

    def fit(self, points: Array, logs: Array, noise: Array) -> Posterior:
        """Move the weights towards the most probable ones, by three Gauss-Newton steps.

        Args:
            points: The trials, in reaches, shape (trials, parameters).
            logs: Their log costs, shape (trials,).
            noise: The variance of each log cost, shape (trials,).
        """
        offset = np.average(logs - self._predict(points)[0], weights=1 / noise)
        for _ in range(3):
            fitted, jacobian = self._predict(points)
            errors, moved = logs - offset - fitted, self.weights - self._guess
            cross = self._prior @ jacobian.T
            precision = np.asarray(np.linalg.inv(jacobian @ cross + np.diag(noise)), float)
            step = cross @ (precision @ (errors + jacobian @ moved)) - moved
            self.weights = self.weights + step / max(1.4, np.abs(step).max() / LONGEST_UPDATE)
        return Posterior(fitted + offset, cross, precision)

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        """The cost's slopes and curvatures at `x`, as shares of the cost. All are (parameters,)."""
        shares, tilts = self._shares(x), self.weights[2 * self._n : -1]
        return self._exponents @ shares + self._mean_of_kind @ tilts, self._exponents**2 @ shares

    def slope_covariance(self, fit: Posterior, x: Array, direction: Array) -> Array:
        """The covariance of the slopes at `x` after `fit`, times `direction`: (parameters,)."""
        shares = self._shares(x)
        parts = self._exponents[:, None] * shares
        slopes = parts.sum(axis=0)
        sizes = parts * direction - shares * (slopes @ direction)
        v = np.concatenate([sizes.ravel(), direction @ self._mean_of_kind, [0.0]])
        v = self._prior @ v - fit.cross @ (fit.precision @ (v @ fit.cross))
        sizes, tilts = v[: 2 * self._n].reshape(2, -1), v[2 * self._n : -1]
        own = (parts * sizes).sum(axis=0) - slopes * (shares * sizes).sum()
        return own + self._mean_of_kind @ tilts

    def _shares(self, x: Array) -> Array:
        return self._predict(x[None])[1][0, : 2 * self._n].reshape(2, -1)

    def _predict(self, points: Array) -> tuple[Array, Array]:
        """The log cost at each point, and its derivatives with respect to the weights."""
        parts = self.weights[: 2 * self._n] + np.hstack([e * points for e in self._exponents])
        top = parts.max(axis=1, keepdims=True)
        parts = np.exp(parts - top)
        total = parts.sum(axis=1, keepdims=True)
        linear = np.hstack([points @ self._mean_of_kind, np.ones_like(total)])
        logs = (top + np.log(total))[:, 0] + linear @ self.weights[2 * self._n :]
        return logs, np.hstack([parts / total, linear])
