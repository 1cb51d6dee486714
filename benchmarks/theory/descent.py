"""Equation 17.1 on J = |α|² / 2 in two dimensions (figure and problem 17.1)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.theory.checks import Check, mean
from benchmarks.theory.probe import AS_WRITTEN, KURTOSIS, path, plant_of, weights
from wp_controller import Tuner
from wp_controller.core.arrays import Array

SIXTH = {"gaussian": 15.0, "uniform": 27 / 7, "sign": 1.0}  # μ₆ / σ⁶
STEPS = 4  # of each short run that measures the contraction


def descend(
    start: tuple[float, float], noise: str, eta: float, sigma: float, steps: int, seed: int
) -> Array:
    options: dict[str, Any] = {"noise": noise, "learning_rate": eta, "sigma": sigma}
    options |= AS_WRITTEN | {"baseline": "second_trial"}
    tuner = Tuner(weights(start), "textbook_perturbation", seed, **options)
    return path(tuner, plant_of(lambda alpha: float(alpha @ alpha) / 2), steps, trials_each=2)


def contraction(noise: str, eta: float) -> float:
    """The factor by which an update multiplies E|α|², when σ is small."""
    return 1 - 2 * eta + eta**2 * (1 + KURTOSIS[noise])


def floor(noise: str, eta: float, sigma: float) -> float:
    """The E|α|² at which the curvature adds as much as an update takes away."""
    sixth = 2 * SIXTH[noise] + 6 * KURTOSIS[noise]  # E|β|⁶ / σ⁶
    return eta**2 * sigma**2 * sixth / 4 / (1 - contraction(noise, eta))


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng = np.random.default_rng(seed)
    for noise in ("gaussian", "uniform"):
        for eta in (0.05, 0.15, 0.25, 0.4, 0.6):
            seeds = rng.integers(2**32, size=int(500 * effort)).tolist()
            runs = np.array([descend((1e-3, 2e-3), noise, eta, 1e-9, STEPS, s) for s in seeds])
            squares = np.sum(runs**2, axis=2)
            factors = (squares[:, 1:] / squares[:, :-1]).ravel()
            yield Check(f"contraction, {noise}", eta, *mean(factors), "=", contraction(noise, eta))
    for eta in (0.1, 0.2):
        for sigma in (0.01, 0.03, 0.1):
            steps = int(5000 * effort**0.5)
            run = descend((0, 0), "uniform", eta, sigma, 50 + steps, int(rng.integers(2**32)))
            squares = np.sum(run[50:] ** 2, axis=1)
            yield Check(
                f"floor, η = {eta}", sigma, *mean(squares), "=", floor("uniform", eta, sigma)
            )
