"""Equation 17.1 on a linear cost: SNR = 1 / (N - 2 + μ₄/σ⁴) (section 17.3.1)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.theory.checks import Check, mean, quotient
from benchmarks.theory.probe import KURTOSIS, estimates, frozen, plant_of


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng = np.random.default_rng(seed)
    for noise, kurtosis in KURTOSIS.items():
        for n in (2, 3, 5, 10, 30, 100):
            slope = rng.normal(size=n)
            tuner = frozen(
                "textbook_perturbation", n, rng, noise=noise, sigma=0.01, baseline="second_trial"
            )
            count = int((8000 if n < 10 else 2500) * effort)
            updates = estimates(tuner, plant_of(slope.dot), count, trials_each=2)
            snr = quotient(
                (float(slope @ slope), 0.0), mean(np.sum((updates - slope) ** 2, axis=1))
            )
            yield Check(f"SNR, {noise}", n, *snr, "=", 1 / (n - 2 + kurtosis))
