"""A Gaussian process that expects a bowl, on a scale of cost that it fits too."""

from __future__ import annotations

import numpy as np
from scipy import linalg, optimize

from wp_controller.core.arrays import Array, Indices, Mask

# Prior variances of the kernel's parts, beside a Matérn 5/2 part of variance 1.
LEVEL = 10.0  # the level is all but free
SLOPE = 3.0  # over a short step, a cost is mostly a plane
BOWL = 1.0  # one curvature that all parameters share
CURVATURE = 0.1  # each parameter's own
# Log-normal priors of the hyperparameters: the median, and the standard deviation of the log.
WEIGHT = (2.5, 1.0)  # the inverse of a length scale, times the root of the number of parameters
NOISE = (1e-3, 3.0)  # a variance
FLOOR = (1.0, 1.0)  # the log scale's pole below the lowest cost, in mean heights above that
TRIALS_A_WEIGHT = 4  # with fewer, the prior of the weights narrows, or they would fit noise
SPAN = 4.0  # standard deviations that a hyperparameter may lie from its median
TAIL = 1.0  # standard deviations below which the prior of a weight falls only exponentially
ITERATIONS = 20  # of the fit, which bounds its time


class GaussianProcess:
    """Models log(cost − floor), with a weight for each parameter (automatic relevance).

    The weights, the noise and the floor maximise their posterior. A far floor leaves the cost as
    it is, and a near one turns a power law into a plane. The cost's sign and unit do not matter.

    Attributes:
        weights: The inverse length scales, shape (parameters,).
    """

    def __init__(self, points: Array, costs: Array, owners: Indices | None = None) -> None:
        """Fit to trials.

        Args:
            points: Features, shape (trials, features). A step of 1 is a long one.
            costs: Shape (trials,).
            owners: The index of each feature's parameter. By default each has its own.
        """
        self.owners = np.arange(points.shape[1]) if owners is None else owners
        self._origin = points[np.argmin(costs)]
        self._points = points - self._origin
        heights = costs / 2 - costs.min() / 2
        self._heights = heights / (heights.mean() or 1.0)
        size = self.owners.max() + 1
        medians, self._widths = np.array([*[WEIGHT] * size, NOISE, FLOOR]).T
        medians[:size] /= np.sqrt(size)
        self._widths[:size] *= min(1, len(costs) / (TRIALS_A_WEIGHT * size))
        self._prior = self._logs = np.log(medians)
        if heights.any():
            self._logs = (
                self._prior
                + self._widths
                * optimize.minimize(
                    self._objective,
                    np.zeros(size + 2),
                    jac=True,
                    method="L-BFGS-B",
                    bounds=[(-2 * SPAN, SPAN)] * size + [(-SPAN, SPAN)] * 2,
                    options={"maxiter": ITERATIONS, "ftol": 1e-4},
                ).x
            )
        self.trials = len(costs)
        self.weights = np.exp(self._logs[:-2])
        self._z = self._points * self.weights[self.owners]
        self._y = self._warped(self._logs[-1])
        self._whiten = self._whitener(_kernel(self._z, self._z)[0], self._logs[-2])
        self._white = self._whiten @ self._y
        self._scale = float(np.sqrt(np.mean(self._white**2))) or 1.0

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and its standard deviation at `points` (count, features), each (count,)."""
        z = (points - self._origin) * self.weights[self.owners]
        white = _kernel(z, self._z)[0] @ self._whiten.T
        squares = np.sum(z**2, axis=1)
        prior = 1 + LEVEL + SLOPE * squares + BOWL * squares**2 + CURVATURE * np.sum(z**4, axis=1)
        variance = np.maximum(prior - np.sum(white**2, axis=1), 0)
        return white @ self._white, self._scale * np.sqrt(variance)

    def evidence(self, without: Mask) -> tuple[float, float]:
        """The log likelihood of the costs if the parameters in the mask `without` did nothing.

        What those seemed to explain may be noise, so that is fitted again, and its standard
        deviation is returned too. The mask has the shape (parameters,).
        """
        z = self._z * ~without[self.owners]
        values, vectors = np.linalg.eigh(_kernel(z, z)[0])
        noises = np.exp(self._logs[-2] + np.linspace(-2, 14, 33))
        variances = np.maximum(values, 0) + noises[:, None] + 1e-12 * values[-1]
        scales = np.mean((self._y @ vectors) ** 2 / variances, axis=1) + 1e-300
        likelihoods = -(np.log(variances).sum(axis=1) + len(z) * np.log(scales)) / 2
        k = likelihoods.argmax()
        return float(likelihoods[k]), float(np.sqrt(scales[k] * noises[k]))

    def _warped(self, log_floor: float) -> Array:
        logs = np.log1p(self._heights / np.exp(log_floor))
        return logs - logs.mean()

    @staticmethod
    def _whitener(kernel: Array, log_noise: float) -> Array:
        """The inverse of the covariance's Cholesky factor."""
        noise = np.exp(log_noise) + 1e-12 * kernel.diagonal().max()
        factor = np.linalg.cholesky(kernel + noise * np.eye(len(kernel)))
        return linalg.lapack.dtrtri(factor, lower=True)[0]

    def _objective(self, deviations: Array) -> tuple[float, Array]:
        """The negative log posterior, with the kernel's scale profiled out, and its gradient."""
        logs = self._prior + self._widths * deviations
        z = self._points * np.exp(logs[self.owners])
        y, floor = self._warped(logs[-1]), np.exp(logs[-1])
        kernel, decay = _kernel(z, z)
        whiten = self._whitener(kernel, logs[-2])
        inverse = whiten.T @ whiten
        alpha = inverse @ y
        variance = np.mean((whiten @ y) ** 2)
        value = len(y) / 2 * np.log(variance) - np.log(whiten.diagonal()).sum()
        value += np.log(self._heights + floor).sum()  # the Jacobian of the log scale

        slope = inverse - np.outer(alpha, alpha) / variance  # twice d value / d kernel
        squares, pull = z**2, slope * decay
        by_feature = np.sum(z * ((SLOPE * slope + 2 * pull) @ z), axis=0)
        by_feature += 2 * CURVATURE * np.sum(squares * (slope @ squares), axis=0)
        by_feature += 2 * (BOWL * slope @ squares.sum(axis=1) - pull.sum(axis=1)) @ squares
        shares = floor / (self._heights + floor)
        by_floor = alpha @ (shares - shares.mean()) / variance + shares.sum()
        by_noise = np.exp(logs[-2]) * slope.trace() / 2
        gradient = np.append(np.bincount(self.owners, by_feature), [by_noise, by_floor])
        # Below its median a weight's prior has a long tail, since a parameter may do nothing.
        pulls = np.append(np.maximum(deviations[:-2], -TAIL), deviations[-2:])
        return value + pulls @ (deviations - pulls / 2), gradient * self._widths + pulls


def _kernel(a: Array, b: Array) -> tuple[Array, Array]:
    """The covariance (len(a), len(b)), and how fast it falls with the squared distance."""
    inner, a2, b2 = a @ b.T, np.sum(a**2, axis=1)[:, None], np.sum(b**2, axis=1)
    r = np.sqrt(5 * np.maximum(a2 + b2 - 2 * inner, 0))
    fall = np.exp(-r)
    polynomial = LEVEL + SLOPE * inner + BOWL * a2 * b2 + CURVATURE * a**2 @ b.T**2
    return polynomial + (1 + r + r**2 / 3) * fall, 5 / 6 * (1 + r) * fall
