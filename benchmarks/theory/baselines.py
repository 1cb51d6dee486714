"""What a baseline does to the update, on a noisy linear cost (problem 17.2)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.theory.checks import Check, mean, quotient
from benchmarks.theory.probe import estimates, frozen, plant_of

SLOPE = np.array([0.5, -0.5, 0.5, 0.5])  # of length 1
LEVEL, SIGMA, NOISE = 0.4, 0.1, 0.15  # J(α), and the deviations of β and of the cost's reading
SPREAD = SIGMA**2 + NOISE**2  # the variance of a perturbed trial's cost
BASELINES = [  # name, rate, E (b - J(α))²
    ("none", None, LEVEL**2),
    ("second_trial", None, NOISE**2),
    ("moving_average", 1.0, SPREAD),
    ("moving_average", 0.5, SPREAD * 0.5 / 1.5),
    ("moving_average", 0.1, SPREAD * 0.1 / 1.9),
    ("importance_sampled", 0.25, SPREAD / 7),  # α stands still, so its 7 trials weigh the same
    ("optimal", 0.02, 3 * (SPREAD + SIGMA**2) * 0.02 / 1.98),  # to first order in the rate
]


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng, n = np.random.default_rng(seed), len(SLOPE)
    plant = plant_of(lambda alpha: LEVEL + SLOPE @ alpha + rng.normal(0, NOISE))
    variances = {}
    for name, rate, miss in BASELINES:
        tuner = frozen("weight_reinforce", n, rng, sigma=SIGMA, baseline=name, baseline_rate=rate)
        trials = 2 if name == "second_trial" else 1
        updates = estimates(tuner, plant, int(12000 * effort), trials, warm_up=100)
        label = f"{name} {rate or ''}".strip()
        variances[label] = mean(np.sum((updates - SLOPE) ** 2, axis=1))
        predicted = n + 1 + n * (NOISE**2 + miss) / SIGMA**2
        yield Check("mean update", label, *mean(updates @ SLOPE), "=", 1.0)
        yield Check("variance", label, *variances[label], "=", predicted)
    second, error = variances["second_trial"]
    share = quotient(variances["moving_average 0.1"], (2 * second, 2 * error))
    yield Check("variance per trial, over second_trial's", "moving_average 0.1", *share, "<", 1.0)
