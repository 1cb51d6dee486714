"""Equation 17.1 between noise, which wants a large σ, and curvature (problem 17.3)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.theory.checks import Check, mean, quotient
from benchmarks.theory.probe import estimates, frozen, plant_of
from wp_controller.core.arrays import Array

SLOPE = np.array([0.6, 0.0, -0.8])  # of length 1
HESSIAN = np.array([[12.0, 3.0, 0.0], [3.0, 8.0, 2.0], [0.0, 2.0, 10.0]])
NOISE = 0.04  # standard deviation of a cost's reading
SIGMAS = np.array([0.01, 0.02, 0.035, 0.06, 0.1, 0.16])
N = len(SLOPE)
POWER = np.array(  # the noise in an update has the power POWER @ (1, 1/σ², σ²)
    [N + 1, 2 * N * NOISE**2, (N + 4) * (HESSIAN.trace() ** 2 + 2 * np.sum(HESSIAN**2)) / 4]
)


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng = np.random.default_rng(seed)
    plant = plant_of(lambda a: SLOPE @ a + a @ HESSIAN @ a / 2 + rng.normal(0, NOISE))
    terms, powers = SIGMAS[:, None] ** [0, -2, 2], []
    for sigma, predicted in zip(SIGMAS.tolist(), terms @ POWER, strict=True):
        tuner = frozen(
            "textbook_perturbation", N, rng, noise="gaussian", sigma=sigma, baseline="second_trial"
        )
        updates = estimates(tuner, plant, int(12000 * effort), trials_each=2)
        powers.append(mean(np.sum((updates - SLOPE) ** 2, axis=1)))
        yield Check(
            "SNR with noise and curvature", sigma, *quotient((1, 0), powers[-1]), "=", 1 / predicted
        )
    best = _least(terms, *np.array(powers).T)
    yield Check("best σ", "", *best, "=", (POWER[1] / POWER[2]) ** 0.25)


def _least(terms: Array, powers: Array, errors: Array) -> tuple[float, float]:
    """Where a + b/σ² + cσ², fitted to the measured powers, is least; and the standard error."""
    design = terms / errors[:, None]
    covariance = np.linalg.inv(design.T @ design)
    _, b, c = covariance @ design.T @ (powers / errors)
    best = (b / c) ** 0.25
    slopes = best / 4 * np.array([0, 1 / b, -1 / c])
    return best, float(np.sqrt(slopes @ covariance @ slopes))
