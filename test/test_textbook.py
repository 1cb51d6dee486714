"""The textbook methods: their equations, their safeguards, and what they refuse."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from wp_controller import Parameter, Tuner
from wp_controller.core.trial import Episode, scored
from wp_controller.errors import BadInput
from wp_controller.learners import METHODS
from wp_controller.learners.baselines import ImportanceSampled, Optimal
from wp_controller.learners.critic import Critic
from wp_controller.learners.gradient_learner import GradientSample
from wp_controller.learners.steps import STEPS
from wp_controller.policies import Actor, Layout, PolicySettings, make_policy

LAYOUT = Layout(("a", "b"), ("u",))
POLICY = make_policy(PolicySettings(kind="linear"), LAYOUT, 0)
TARGET = np.array([0.6, -0.5])
AS_WRITTEN = {"learning_rate": 0.01, "clip": 0, "max_step": 1e9, "sigma": 0.1}
ROBOT_METHODS = ("weight_perturbation", "fitted_perturbation", "trust_region")
TEXTBOOK = [name for name in METHODS if name not in ROBOT_METHODS]
SETUPS = [(method, {}) for method in TEXTBOOK] + [
    ("finite_differences", {"step": "adagrad", "batch": 2}),
    ("textbook_perturbation", {"baseline": "second_trial", "noise": "uniform"}),
    ("weight_reinforce", {"baseline": "importance_sampled", "sigma_rate": 0.05}),
    ("weight_reinforce", {"baseline": "optimal", "step": "adam", "batch": 3}),
    ("episodic_reinforce", {"baseline": "importance_sampled", "credit": "whole", "batch": 2}),
    ("episodic_reinforce", {"baseline": "optimal", "discount": 0.5, "step": "self_scaled"}),
    ("episodic_reinforce", {"credit": "critic", "step": "adagrad"}),
    ("online_reinforce", {"trace_decay": 0.5, "batch": 2}),
]
every_method = pytest.mark.parametrize("method", TEXTBOOK)


def tuner_of(method, seed=0, parameters=POLICY.parameters, **options):
    return Tuner(parameters, method, seed, POLICY, **options)


def vector(values):
    return np.array([*values.values()])


def copy_target(trial, scale=1.0, offset=0.0):
    """A plant whose cost is least when the policy's weights are TARGET."""
    actor, states = Actor(POLICY, trial), np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]] * 2)
    costs = [offset + scale * (actor.act(state)[1][0] - state @ TARGET) ** 2 for state in states]
    return replace(scored({"": {"cost": sum(costs)}}), rollout=actor.rollout(costs))


def trip(trial):
    """The same, cut short, and so at a lower cost."""
    rollout = copy_target(trial).rollout
    short = rollout and type(rollout)(*(part[:2] for part in vars(rollout).values()))
    return Episode("tripped", rollout=short)


def run(tuner, plant, count):
    trials, episodes = [], []
    for _ in range(count):
        trials.append(tuner.ask())
        episodes.append(plant(trials[-1]))
        tuner.tell_episode(trials[-1], episodes[-1])
    return trials, episodes


def distance(tuner):
    return np.linalg.norm(vector(tuner.best()) - TARGET)


def scores(rollout, weights):
    return (rollout.actions - (rollout.states @ weights)[:, None]) * rollout.states / 0.1**2


def test_finite_differences_take_n_plus_1_trials_a_step():
    tuner = tuner_of("finite_differences", **AS_WRITTEN)
    trials, episodes = run(tuner, copy_target, 3)
    assert [vector(t.values).tolist() for t in trials] == [[0, 0], [0.1, 0], [0, 0.1]]
    gradient = np.array([e.cost - episodes[0].cost for e in episodes[1:]]) / 0.1
    assert vector(tuner.best()) == pytest.approx(-0.01 * gradient)


def test_finite_differences_probe_inwards_from_a_bound():
    tuner = Tuner([Parameter("a", 1, -1, 1)], "finite_differences", **AS_WRITTEN)
    run(tuner, lambda trial: scored({"": {"cost": 3 * trial.values["a"]}}), 2)
    assert tuner.best()["a"] == pytest.approx(1 - 0.01 * 3)


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "sign"])
def test_equation_17_1(noise):
    tuner = tuner_of("textbook_perturbation", baseline="second_trial", noise=noise, **AS_WRITTEN)
    (plain, perturbed), (at_alpha, at_beta) = run(tuner, copy_target, 2)
    assert not vector(plain.values).any()
    change = -0.01 / 0.1**2 * (at_beta.cost - at_alpha.cost) * vector(perturbed.values)
    assert vector(tuner.best()) == pytest.approx(change)


def test_equation_17_2_with_the_texts_moving_average():
    tuner = tuner_of("textbook_perturbation", baseline_rate=0.3, baseline_start=0, **AS_WRITTEN)
    alpha, b = np.zeros(2), 0.0
    for trial, episode in zip(*run(tuner, copy_target, 6), strict=True):
        alpha -= 0.01 / 0.1**2 * (episode.cost - b) * (vector(trial.values) - alpha)
        b = 0.3 * episode.cost + 0.7 * b
    assert vector(tuner.best()) == pytest.approx(alpha)


def test_globersons_equation_12_averages_a_batch():
    tuner = tuner_of("episodic_reinforce", credit="whole", baseline="none", batch=3, **AS_WRITTEN)
    _, episodes = run(tuner, lambda trial: copy_target(trial, 0.1), 3)
    delta = np.mean([e.cost * scores(e.rollout, np.zeros(2)).sum(0) for e in episodes], 0)
    assert vector(tuner.best()) == pytest.approx(-0.01 * delta)


@pytest.mark.parametrize(
    ("method", "option", "decay"),
    [
        ("episodic_reinforce", "discount", 1.0),
        ("episodic_reinforce", "discount", 0.8),
        ("online_reinforce", "trace_decay", 0.8),
    ],
)
def test_each_cost_meets_an_eligibility_trace_that_only_the_online_rule_keeps(
    method, option, decay
):
    tuner = tuner_of(method, baseline="none", **{option: decay}, **AS_WRITTEN)
    trials, episodes = run(tuner, lambda trial: copy_target(trial, 0.1), 3)
    online, alpha, trace = method == "online_reinforce", np.zeros(2), np.zeros(2)
    for episode in episodes:
        trace, rollout = trace * online, episode.rollout
        for score, cost in zip(scores(rollout, alpha), rollout.costs, strict=True):
            trace = decay * trace + score
            alpha = alpha - 0.01 * cost * trace / (len(rollout.costs) if online else 1)
    assert vector(tuner.best()) == pytest.approx(alpha)
    assert {trial.exploration.continuing for trial in trials} == {online}


def test_sigma_shrinks_along_a_steep_bowl_and_not_along_a_hill():
    parameters = [Parameter(name, 0, -1, 1) for name in ("bowl", "hill")]
    tuner = Tuner(parameters, "weight_reinforce", sigma=0.1, sigma_rate=0.05, learning_rate=1e-9)
    cost = lambda t: scored({"": {"cost": t.values["bowl"] ** 2 - t.values["hill"] ** 2 / 10}})  # noqa: E731
    trials, _ = run(tuner, cost, 600)
    bowl, hill = np.std([vector(trial.values) for trial in trials[-200:]], axis=0)
    assert bowl < 0.05 and 0.15 < hill < 0.25


def test_steps():
    gradients = np.array([[3.0, 0.0, -1e-20], [4.0, 0.0, 1e-20]])
    second = {name: [*map(step(2.0), gradients)][1] for name, step in STEPS.items()}
    assert second["plain"] == pytest.approx([-8, 0, 0])
    assert second["adagrad"] == pytest.approx([-2 * 4 / 5, 0, -2 / math.sqrt(2)])
    mean, square = (0.9 * 3 + 4) / 1.9, (0.999 * 9 + 16) / 1.999
    assert second["adam"] == pytest.approx([-2 * mean / math.sqrt(square), 0, -2 * 0.1 / 1.9])
    assert second["self_scaled"] == pytest.approx([-8 / math.sqrt((0.9 * 9 + 16) / 1.9 / 3), 0, 0])


def test_importance_sampling_finds_todays_cost_from_trials_elsewhere():
    def around(centre):
        return lambda draws: -float((draws["x"] - centre) ** 2) / 2

    baseline = ImportanceSampled(memory=2000)
    for x in np.random.default_rng(0).normal(0, 1, 2000):
        sample = GradientSample(np.zeros((1, 1)), np.array([3 * x]), {"x": x})
        baseline.remember(sample, around(0.0))
    assert baseline.expected(sample, around(0.7))[0, 0] == pytest.approx(3 * 0.7, abs=0.3)


def test_the_optimal_baseline_differs_for_each_coordinate():
    baseline = Optimal(rate=1e-6)
    for beta in np.random.default_rng(0).normal(size=(8000, 2)):
        sample = GradientSample(beta[None], np.array([beta[0] ** 2]))
        baseline.remember(sample, None)
    assert baseline.expected(sample, None) == pytest.approx([3, 1], rel=0.12)  # E[J β²] / E[β²]


@pytest.mark.parametrize("width", [3, 30])
def test_the_critic_learns_a_quadratic_in_any_units(width):
    rng, critic, units = np.random.default_rng(0), Critic(0.1), np.logspace(-3, 3, width)
    for _ in range(20):
        z = rng.normal(size=(30, width))
        values = 2 + z[:, 0] ** 2 - z[:, -1] + 0.1 * np.arange(30) + (width < 9) * z[:, 0] * z[:, 1]
        known = critic.values(z * units)
        critic.remember(GradientSample(z, values, {"states": z * units}), None)
    assert known == pytest.approx(values, abs=0.05)


@pytest.mark.parametrize(
    ("method", "options", "scale", "offset"),
    [(*setup, 1e-9, 0.0) for setup in SETUPS] + [(method, {}, 1e6, -1e7) for method in TEXTBOOK],
)
def test_it_learns_from_costs_of_any_size(method, options, scale, offset):
    tuner = tuner_of(method, **options)
    trials, _ = run(tuner, lambda trial: copy_target(trial, scale, offset), 200)
    assert distance(tuner) < 0.3  # from 0.78
    assert np.abs([vector(trial.values) for trial in trials]).max() <= 1


@pytest.mark.parametrize(
    ("method", "options"), [*SETUPS, *((m, {}) for m in METHODS if m not in TEXTBOOK)]
)
def test_a_snapshot_restores_it_exactly(method, options):
    def plant(trial):
        return trip(trial) if vector(trial.values)[0] > 0.15 else copy_target(trial)

    steady = tuner_of(method, **options)
    expected, snapshot = run(steady, plant, 20)[0], tuner_of(method, **options).snapshot()
    for trial in expected:
        fresh = tuner_of(method, seed=99, **options)
        assert fresh.restore(json.loads(json.dumps(snapshot)))
        assert replace(run(fresh, plant, 1)[0][0], id=trial.id) == trial
        snapshot = fresh.snapshot()
    assert snapshot == steady.snapshot()


@every_method
@pytest.mark.parametrize(("first", "factor"), [(0, 1e3), (1, -1e100), (2, 1e3), (7, -1e100)])
def test_a_wild_cost_in_every_twenty_does_not_wreck_it(method, first, factor):
    tuner = tuner_of(method)
    run(tuner, lambda trial: copy_target(trial, factor if trial.id % 20 == first + 1 else 1), 220)
    assert distance(tuner) < 0.3


@every_method
def test_it_keeps_back_from_a_cliff_on_the_way_to_the_best(method):
    tuner = tuner_of(method)
    _, episodes = run(tuner, lambda t: trip(t) if t.values["u.a"] > 0.45 else copy_target(t), 200)
    endings = "".join(episode.ending[0] for episode in episodes)
    assert 0 < endings.count("t") < 20 and "ttt" not in endings
    assert distance(tuner) < 0.6


def test_commands_that_trip_are_made_less_likely_although_the_trial_was_cheap():
    def plant(trial):
        episode = copy_target(trial, 0.0, 1.0)
        return trip(trial) if episode.rollout.actions[0, 0] > 0.1 else episode

    tuner = tuner_of("episodic_reinforce")
    run(tuner, plant, 200)
    assert tuner.best()["u.a"] < -0.05


@every_method
def test_trips_from_the_very_start_leave_it_there(method):
    tuner = tuner_of(method)
    run(tuner, lambda trial: Episode("tripped"), 5)
    assert not vector(tuner.best()).any()


@every_method
def test_no_update_jumps_even_at_an_absurd_learning_rate(method):
    tuner, points = tuner_of(method, learning_rate=1e12), [np.zeros(2)]
    for _ in range(30):
        run(tuner, copy_target, 1)
        points.append(vector(tuner.best()))
    assert np.abs(np.diff(points, axis=0)).max() == pytest.approx(0.25)


def test_a_rollout_with_nan_teaches_nothing():
    tuner = tuner_of("lti_reinforce")
    episode = copy_target(trial := tuner.ask())
    episode.rollout.states[3] = np.nan
    tuner.tell_episode(trial, episode)
    run(tuner, copy_target, 150)
    assert distance(tuner) < 0.25


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("finite_differences", {"sigmma": 1}, "sigmma: unknown.*learning.sigma"),
        ("finite_differences", {"sigma": 0}, "sigma: must be above 0"),
        ("finite_differences", {"baseline": "none"}, "baseline: it would have no effect"),
        ("finite_differences", {"step": "plain"}, "learning_rate: the plain step needs"),
        ("weight_perturbation", {"learning_rate": 1}, "learning_rate: it would have no effect"),
        ("textbook_perturbation", {"discount": 0.9}, "discount: it would have no effect"),
        ("textbook_perturbation", {"baseline": "importance_sampled"}, "baseline: .*density"),
        ("textbook_perturbation", {"baseline": "none", "baseline_rate": 1}, "baseline_rate: "),
        ("weight_reinforce", {"noise": "sign"}, "noise: .*no derivative"),
        ("weight_reinforce", {"baseline": "critic"}, "baseline: .*noise on the commands"),
        ("episodic_reinforce", {"baseline": "second_trial"}, "baseline: .*on the weights"),
        ("episodic_reinforce", {"baseline": "critic", "credit": "whole"}, "baseline: .*to come"),
        ("episodic_reinforce", {"baseline": "none", "credit": "critic"}, "baseline: .*critic"),
        ("episodic_reinforce", {"trace_decay": 0.5}, "trace_decay: it would have no effect"),
        ("online_reinforce", {"trace_decay": 1}, "trace_decay: must be below 1"),
        ("online_reinforce", {"baseline": "optimal"}, "baseline: .*whole trial"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(method, options, message):
    with pytest.raises(BadInput, match=f"^learning.{message}"):
        tuner_of(method, **options)


def test_noise_on_the_commands_needs_a_fitting_policy_and_rollouts():
    network = make_policy(PolicySettings(kind="network"), LAYOUT, 0)
    with pytest.raises(BadInput, match=r"^method: .*needs a policy"):
        Tuner(POLICY.parameters, "episodic_reinforce")
    with pytest.raises(BadInput, match=r"^policy\.kind: lti_reinforce needs"):
        Tuner(network.parameters, "lti_reinforce", policy=network)
    with pytest.raises(BadInput, match="has no weight"):
        tuner_of("episodic_reinforce", parameters=network.parameters)
    with pytest.raises(BadInput, match="rollouts"):
        (tuner := tuner_of("episodic_reinforce")).tell(tuner.ask(), 1.0)
