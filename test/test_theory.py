"""Quick versions of `python -m benchmarks.theory`."""

import numpy as np
import pytest

from benchmarks.theory import (
    baselines,
    best_sigma,
    descent,
    linear_plant,
    policy_gradient,
    signal_to_noise,
)
from benchmarks.theory.checks import Check
from wp_controller.learners.gradient_learner import GradientSample


def failures(checks):
    checks = list(checks)
    assert checks
    return [str(check) for check in checks if not check.holds]


@pytest.mark.parametrize("experiment", [descent, signal_to_noise, baselines, best_sigma])
def test_noise_on_the_weights(experiment):
    assert not failures(experiment.measure(0.15, seed=0))


def test_noise_on_the_commands():
    assert not failures(policy_gradient.measure(0.2, seed=0))


def test_an_estimator_that_is_a_third_too_large_fails(monkeypatch):
    right = GradientSample.gradient
    monkeypatch.setattr(GradientSample, "gradient", lambda *arguments: 4 / 3 * right(*arguments))
    assert any("mean update" in line for line in failures(baselines.measure(0.15, seed=0)))


def test_a_check_allows_four_standard_errors_and_no_nan():
    def holds(measured, relation):
        return Check("", "", measured, 0.1, relation, 1.0).holds

    assert holds(1.39, "=") and not holds(1.41, "=") and not holds(0.59, "=")
    assert holds(0.59, "<") and not holds(0.61, "<")
    assert not any(holds(np.nan, relation) for relation in "=<≤≥")


def test_the_riccati_cost_is_the_least_of_any_gain():
    grid = np.linspace(-0.9, 0, 19)
    least = min(linear_plant.value(np.array([a, b]), steps=60).trace() for a in grid for b in grid)
    assert 1 <= least / linear_plant.riccati_cost() < 1.005
