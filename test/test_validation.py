"""A claim of improvement, against plants on which there is none to be had."""

import math
from itertools import combinations

import numpy as np
import pytest

from wp_controller import Parameter
from wp_controller.core.trial import Episode, scored
from wp_controller.errors import Stopped
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session
from wp_controller.tuning.settings import RunSettings
from wp_controller.tuning.validation import judge, validate

PARAMETERS = [Parameter("a.p", 1.0, 0.1, 100.0, "a"), Parameter("b.p", 1.0, 0.1, 100.0, "b")]


class Function(Rig):
    def __init__(self, cost):
        self.cost, self.trials = cost, []

    def run(self, trial):
        self.trials.append(trial)
        cost = self.cost(trial)
        return cost if isinstance(cost, Episode) else scored({"": {"cost": cost}})


def bowl(trial):
    return 0.1 + sum(math.log(value / 8) ** 2 for value in trial.values.values())


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda file: None)
    monkeypatch.setattr("wp_controller.tuning.journal.RESERVE", 0)

    def make(cost, **settings):
        (tmp_path / "journal.jsonl").unlink(missing_ok=True)
        journal = Journal.create(tmp_path, {"settings": {}, "parameters": []})
        return Session(RunSettings(**settings), Function(cost), journal)

    return make


NULLS = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "coin": lambda rng, n: rng.integers(0, 2, n).astype(float),
    "constant": lambda rng, n: np.ones(n),
    "wild": lambda rng, n: rng.lognormal(0, 0.1, n) * np.where(rng.random(n) < 0.05, 1000, 1),
    "warming up": lambda rng, n: 10 * 0.9 ** np.arange(n) + rng.normal(0, 0.1, n),
    "wandering": lambda rng, n: np.cumsum(rng.normal(size=n)),
}


@pytest.mark.parametrize("trials", [12, 60])
@pytest.mark.parametrize("noise", NULLS)
def test_at_most_one_run_in_twenty_claims_a_gain_that_is_not_there(session, noise, trials):
    rng, claims, blank = np.random.default_rng(0), 0, session(None, trials=trials)
    blank.journal.append = lambda *_: None  # so that each run begins from the same empty journal
    for _ in range(300):
        costs = NULLS[noise](rng, trials)
        rig = Function(lambda trial, costs=costs: float(costs[trial.id - 1]))
        run = Session(blank.settings, rig, blank.journal)
        claims += validate(run, {"x": 1.0}, {"x": 2.0}).improved
    assert claims <= 15


def test_the_rank_test_has_the_size_of_its_theory():
    wins = sum(
        judge([float(r) for r in range(10) if r not in low], [*map(float, low)]).improved
        for low in combinations(range(10), 5)
    )
    assert wins == 4  # of 252 rankings, those with at most two losses


@pytest.mark.parametrize("method", ["weight_perturbation", "fitted_perturbation"])
def test_wild_costs_do_not_hide_a_real_gain(session, method):
    for seed in range(4):
        rng = np.random.default_rng(seed)

        def cost(trial, rng=rng):
            return bowl(trial) * rng.lognormal(0, 0.05) * (1000 if rng.random() < 0.05 else 1)

        result = tune(session(cost, method=method, seed=seed), PARAMETERS)
        assert result["improved"] and result["cost_after"] < 1 < result["cost_before"] < 12


def test_a_plant_that_ignores_its_parameters_keeps_the_starting_values(session):
    result = tune(session(lambda trial: 10.0 - 0.1 * trial.id, stop_early=False), PARAMETERS)
    assert not result["improved"] and result["values"] == {"a.p": 1.0, "b.p": 1.0}
    assert result["trials"] == 60 and result["cost_before"] == pytest.approx(
        result["cost_after"], 0.05
    )


def test_a_clear_gain_takes_six_trials_to_validate(session):
    result = tune(session(bowl), PARAMETERS)
    assert result["improved"]
    assert result["trials_by_phase"]["before"] == result["trials_by_phase"]["after"] == 3


def test_learned_values_that_trip_in_validation_are_not_handed_over(session):
    result = tune(
        session(lambda t: bowl(t) if t.id < 52 else math.inf, stop_early=False), PARAMETERS
    )
    assert not result["improved"] and "tripped" in result["reason"]


def test_invalid_trials_do_not_go_on_for_ever(session):
    with pytest.raises(Stopped, match="in a row were invalid"):
        tune(session(lambda trial: math.nan), PARAMETERS)
