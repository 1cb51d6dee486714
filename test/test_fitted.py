"""What `fitted_perturbation` adds: few trials, few trips, and models that agree with theory."""

import math

import numpy as np
import pytest
from toy_plants import ToyArm, run

from wp_controller import Parameter, Tuner
from wp_controller.errors import BadInput
from wp_controller.learners.fitted import sum_of_exponentials as exponentials
from wp_controller.learners.fitted import surface
from wp_controller.learners.fitted.log_scale import log_costs

METHOD = "fitted_perturbation"


@pytest.mark.parametrize("told, trials, most_trips", [("terms", 14, 0.5), ("number", 35, 2)])
def test_comes_near_the_best_in_few_trials_and_trips(told, trials, most_trips):
    ratios, trips = [], []
    for seed in range(3):
        arm = ToyArm(seed, joints=6, told=told)
        tuner = arm.tuner(METHOD, seed)
        run(tuner, arm, trials)
        ratios.append(arm.ratio(tuner.best()))
        run(tuner, arm, 50 - trials)
        trips.append(arm.trips)
    assert np.median(ratios) < 1.5
    assert np.mean(trips) <= most_trips


def test_the_order_of_parameters_and_terms_does_not_matter():
    arm = ToyArm(0, joints=6)
    shuffled = [arm.parameters[k] for k in np.random.default_rng(0).permutation(18)]
    tuner = Tuner(shuffled, METHOD)

    def cost(values, number):
        rows = reversed(arm(values).items())
        return {joint: dict(list(terms.items())[:: (-1) ** number]) for joint, terms in rows}

    run(tuner, cost, 25)
    assert arm.ratio(tuner.best()) < 1.2


def test_rising_strain_holds_it_back_from_a_limit_that_the_cost_does_not_show():
    tuner, peak = Tuner([Parameter("p", 1, 0.1, 1000)], METHOD), 0
    for _ in range(60):
        trial = tuner.ask()
        p = trial.values["p"]
        tuner.tell(trial, 1 / p, strain={"": p / 20})
        peak = max(peak, p)
    assert 10 < tuner.best()["p"] <= peak < 20


@pytest.mark.parametrize("count, trials", [(12, 100), (100, 100)])
def test_learns_many_unlike_parameters_from_one_number(count, trials):
    target = np.random.default_rng(0).uniform(-0.7, 0.7, count)
    tuner = Tuner([Parameter(f"w{k}", 0, -1, 1) for k in range(count)], METHOD)

    def cost(values, _=0):
        return float(np.sum((list(values.values()) - target) ** 2))

    before = cost(tuner.best())
    run(tuner, cost, trials)
    assert cost(tuner.best()) < before * (0.1 if count == 12 else 0.7)


def test_refuses_thousands_of_parameters():
    with pytest.raises(BadInput, match="use weight_perturbation"):
        Tuner([Parameter(f"w{k}", 0, -1, 1) for k in range(2000)], METHOD)


@pytest.mark.parametrize("offset", [0, 1e6, -1e6, -3])
def test_the_log_scale_keeps_differences(offset):
    costs = offset + np.array([1.0, 5, 2, 9])
    heights = np.exp(log_costs(costs))
    assert heights - heights[0] == pytest.approx(costs - costs[0])
    assert heights.max() / heights.min() > 1.1
    assert offset or heights == pytest.approx(costs)


def test_the_surface_is_the_posterior_of_one_process_over_all_groups():
    rng = np.random.default_rng(0)
    points, x = rng.normal(size=(3, 5, 2)), rng.normal(size=(3, 4, 2))
    readings, kinds = rng.normal(size=(3, 1, 5)), np.tile(np.eye(2), (3, 1, 1))
    model = surface.Surface(points, readings, np.full((3, 5), 0.1), np.ones((3, 2)), kinds)

    def covariance(a, b):
        same = np.kron(np.eye(3), np.ones((a.shape[1], b.shape[1])))
        a, b = ((z - points[:, -1:]).reshape(-1, 2) for z in (a, b))
        r = math.sqrt(3) * np.linalg.norm(a[:, None] - b, axis=2) / surface.LENGTH
        bumps = surface.BUMP**2 * (1 + r) * np.exp(-r)
        own = surface.LEVEL**2 + surface.OWN_SLOPE**2 * a @ b.T + bumps
        return same * own + surface.SHARED_SLOPE**2 * a @ b.T

    gain = covariance(x, points) @ np.linalg.inv(covariance(points, points) + 0.1 * np.eye(15))
    level = readings.mean(axis=2, keepdims=True)
    mean, deviation = model.predict(x)
    assert (mean - level).ravel() == pytest.approx(gain @ (readings - level).ravel(), abs=1e-6)
    variance = np.diag(covariance(x, x) - gain @ covariance(points, x))
    assert deviation.ravel() ** 2 == pytest.approx(variance, abs=1e-6)


def test_a_sum_of_exponentials_recovers_the_slopes_of_a_cost_of_its_form():
    rng = np.random.default_rng(0)
    falling, rising = rng.uniform(0.5, 2, (2, 4))
    points = rng.uniform(-0.4, 0.4, (40, 4))
    costs = (
        np.exp(-exponentials.FALL * points) @ falling + np.exp(exponentials.RISE * points) @ rising
    )
    model = exponentials.SumOfExponentials(np.zeros(4, int), np.ones(4))
    for _ in range(20):
        model.fit(points, np.log(costs), np.full(40, 1e-6))
    slopes = (exponentials.RISE * rising - exponentials.FALL * falling) / (rising + falling).sum()
    assert model.derivatives(np.zeros(4))[0] == pytest.approx(slopes, abs=0.005)
