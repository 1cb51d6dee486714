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

# For each experiment, the share of its samples that it takes here, and the factor by which an
# estimate of the gradient may be wrong before so few samples show it.
EXPERIMENTS = {
    "descent": (descent.measure, 0.01, 2),
    "signal to noise": (signal_to_noise.measure, 0.015, 2),
    "baselines": (baselines.measure, 0.03, 4 / 3),
    "best sigma": (best_sigma.measure, 0.02, 2),
    "episodic": (policy_gradient.episodic, 0.025, 2),
    "online": (policy_gradient.online, 0.06, 3),
}


def agrees(check):
    """Whether it holds. With so few samples, one that is to be clearly lower need only be lower."""
    return check.measured < check.predicted if check.relation == "<" else check.holds


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_updates_are_those_of_the_theory_and_wrong_ones_are_not(name, monkeypatch):
    monkeypatch.setattr(policy_gradient, "BIASED", {})  # those are reported, and not judged
    experiment, effort, error = EXPERIMENTS[name]
    checks = list(experiment(effort, np.random.default_rng(0)))
    assert checks and not [str(check) for check in checks if not agrees(check)]

    right = GradientSample.gradient
    monkeypatch.setattr(GradientSample, "gradient", lambda *arguments: error * right(*arguments))
    assert not all(map(agrees, experiment(effort, np.random.default_rng(0))))


def test_noise_on_the_commands_learns_the_riccati_gain():
    checks = list(policy_gradient.learning(0, np.random.default_rng(0)))
    assert len(checks) == 4 and not [str(check) for check in checks if not check.holds]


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
