"""Policies, their derivatives against finite differences, and the Actor."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from wp_controller import Parameter, Trial
from wp_controller.core.parameters import Space
from wp_controller.core.trial import Exploration
from wp_controller.errors import BadInput
from wp_controller.learners.likelihood import Likelihood
from wp_controller.policies import (
    Actor,
    Layout,
    PolicySettings,
    joint_layout,
    make_policy,
    tuned_parameters,
)

LAYOUT = joint_layout(["hip", "knee"])
SOME = {"inputs": ("hip.position", "knee.velocity", "time"), "angles": ("hip.position",)}
SOFTMAX = {"output": "softmax", "levels": (-2.0, 0.0, 3.0)}
POLICIES = {
    "pid": {},
    "linear": {"kind": "linear"},
    "linear softmax": {"kind": "linear", **SOME, **SOFTMAX},
    "rbf": {"kind": "rbf", "centres": 3, "lower": (-2.0,), "upper": (9.0, 2.0, 3.0), **SOME},
    "rbf softmax": {"kind": "rbf", "centres": 2, **SOME, **SOFTMAX},
    "network": {"kind": "network", "hidden": 3, "lower": (-3.0,), **SOME},
    "network softmax": {"kind": "network", "hidden": 2, **SOFTMAX},
}
every_policy = pytest.mark.parametrize("settings", POLICIES.values(), ids=POLICIES)


def policy_of(layout=LAYOUT, seed=0, **settings):
    return make_policy(PolicySettings(**settings), layout, seed)


def random_point(policy, steps=4):
    rng = np.random.default_rng(0)
    weights = rng.uniform(-0.9, 0.9, len(policy.parameters))
    return weights, rng.normal(size=(steps, len(policy.layout.inputs)))


def differences(function, x, h=1e-6):
    return np.stack([(function(x + e) - function(x - e)) / (2 * h) for e in h * np.eye(len(x))], -1)


def explore(policy, values, states, sigma=0.7, seed=1):
    actor = Actor(policy, Trial(1, values, Exploration(sigma, seed)))
    means = [actor.act(state)[0] for state in states]
    return np.array(means), actor.rollout(np.zeros(len(states)))


def assert_jacobian_is_right(policy):
    weights, states = random_point(policy)
    numeric = differences(lambda w: policy.controller(w)(states), weights)
    assert np.abs(numeric).max() > 0.01
    assert policy.jacobian(weights, states) == pytest.approx(numeric, abs=1e-7)


@every_policy
def test_the_jacobian_matches_finite_differences(settings):
    assert_jacobian_is_right(policy_of(**settings))


@every_policy
def test_one_state_gives_what_its_row_gives(settings):
    policy = policy_of(**settings)
    weights, states = random_point(policy)
    controller = policy.controller(weights)
    assert np.array([controller(state) for state in states]) == pytest.approx(controller(states))


@every_policy
def test_scores_are_derivatives_by_the_coordinates_on_every_scale(settings):
    policy = policy_of(**settings)
    bounds = [(0.4, 0.01, 50.0), (0.3, -7.0, 2.0), (0.2, 0.0, 9.0), (0.5, 0.5, 0.5)]
    listed = [Parameter(p.name, *bounds[k % 4]) for k, p in enumerate(policy.parameters[::-2])]
    space = Space(listed)
    x, states = space.start + 0.01, random_point(policy)[1]
    likelihood = Likelihood(policy, space, 0.7)
    actions = explore(policy, space.values(x), states)[1].actions
    numeric = differences(lambda x: np.array(likelihood.log_probability(x, states, actions)), x)
    assert likelihood.scores(x, states, actions).sum(0) == pytest.approx(numeric, 1e-4, 1e-6)


def test_a_weight_at_its_bound_keeps_its_score():
    policy = policy_of(Layout(("x",), ("u",)), kind="linear")
    space = Space([Parameter("u.x", 4.0, 1.0, 4.0)])
    scores = Likelihood(policy, space, 1.0).scores(space.start, np.ones((1, 1)), np.full((1, 1), 5))
    assert scores[0, 0] == pytest.approx(4.0, 1e-4)  # (5 - 4) x d(weight)/d(log weight)


def test_the_pid_weighs_each_joints_own_signals():
    gains = {"knee.p": 1, "knee.i": 10, "knee.d": 100}
    gains |= {"knee.ff_velocity": 1000, "knee.ff_acceleration": 10000, "hip.p": 2}
    state = np.array([7, 1, 7, 2, 7, 3, 7, 4, 7, 5, 7, 7, 7, 7, 7.0])
    actor = Actor(policy_of(), Trial(1, gains))
    mean, command = actor.act(state)
    assert mean is command and command.tolist() == [14, 54321]
    assert actor.rollout([1.0]) is None


def test_gaussian_noise_has_its_size_and_comes_from_the_seed():
    policy, states = policy_of(), np.ones((3000, len(LAYOUT.inputs)))
    means, rollout = explore(policy, {"hip.p": 5.0}, states)
    noise = rollout.actions - means
    assert np.all(means == [5, 0]) and np.abs(noise.mean(0)).max() < 0.05
    assert np.cov(noise.T) == pytest.approx(0.49 * np.eye(2), abs=0.05)
    assert len(np.unique(noise)) == noise.size
    again, other = (explore(policy, {"hip.p": 5.0}, states[:9], seed=s)[1] for s in (1, 2))
    assert np.all(again.actions == rollout.actions[:9]) and np.all(other.actions != again.actions)


def test_softmax_draws_each_level_as_often_as_it_says():
    policy = policy_of(Layout(("x",), ("u",)), kind="linear", **SOFTMAX)
    values = {"u.level0.x": 0.5, "u.level2.x": -0.5}
    means, rollout = explore(policy, values, np.ones((5000, 1)))
    odds = np.exp(np.array([0.5, 0, -0.5]) / 0.7)
    levels = np.array(SOFTMAX["levels"])
    stated = policy.outputs.log_probability(np.array([[0.5, 0, -0.5]] * 3), levels[:, None], 0.7)
    assert np.exp(stated) == pytest.approx(odds / odds.sum())
    assert (rollout.actions == levels).mean(0) == pytest.approx(odds / odds.sum(), abs=0.03)
    assert np.all(means == -2.0)


@pytest.mark.parametrize("kind", ["linear", "rbf", "network"])
def test_an_angle_repeats(kind):
    policy = policy_of(kind=kind, **SOME)
    weights, states = random_point(policy)
    turned = states + 3 * math.tau * (np.array(LAYOUT.inputs) == "hip.position")
    assert policy.controller(weights)(turned) == pytest.approx(policy.controller(weights)(states))


def test_an_rbf_stays_within_its_weights_far_from_its_grid():
    policy = policy_of(**POLICIES["rbf"])
    weights, states = random_point(policy)
    assert np.abs(policy.controller(weights)(1e4 * states)).max() <= np.abs(weights).max()


def test_a_network_starts_silent_and_the_same_for_a_seed():
    first, again, other = (policy_of(kind="network", seed=seed) for seed in (0, 0, 1))
    assert first.parameters == again.parameters != other.parameters
    assert not first.controller(first.weights({}))(random_point(first)[1]).any()


def test_what_is_tuned():
    listed = (Parameter("knee.p", 2, 1, 3), Parameter("hip.d", 2, 1, 3, "leg"))
    assert [p.group for p in tuned_parameters(policy_of(), listed)] == ["knee", "leg"]
    assert len(tuned_parameters(policy_of(kind="linear"), ())) == 2 * 14
    with pytest.raises(BadInput, match=r"no default gains.*hip\.p"):
        tuned_parameters(policy_of(), ())
    with pytest.raises(BadInput, match=r"Did you mean knee\.p"):
        tuned_parameters(policy_of(), (Parameter("kne.p", 2, 1, 3),))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "lineer"}, "kind: .*Did you mean linear"),
        ({"kind": "no_such_module:Policy"}, "kind: cannot import"),
        ({"kind": "math:pi"}, "kind: .*subclass"),
        ({"kind": "wp_controller.policies:Policy"}, "kind: .*subclass"),
        ({"hidden": 3}, "hidden: .*does not use"),
        (SOFTMAX, "output: "),
        ({"kind": "linear", "output": "softmax"}, "levels: .*2 or more"),
        ({"kind": "linear", "output": "softmax", "levels": (1.0, 1.0)}, "levels: .*different"),
        ({"kind": "linear", "levels": (0.0, 1.0)}, "levels: "),
        ({"kind": "linear", "inputs": ("hip.positon",)}, "inputs: .*Did you mean hip.position"),
        ({"kind": "linear", "inputs": ("time", "time")}, "inputs: .*twice"),
        ({"kind": "linear", "angles": ("time",)}, "angles: "),
        ({"kind": "network", "lower": (0.0, 0.0)}, "lower: give one number"),
        ({"kind": "network", "lower": (1.0,)}, "lower: .*below"),
        ({"kind": "network", "hidden": 10**9}, "hidden: .*the most"),
        ({"kind": "rbf"}, "centres: .*fewer `policy.inputs`"),
        ({"layout": Layout(("x",), ("u",))}, "kind: `pid` needs joints"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(BadInput, match=f"^policy.{message}"):
        policy_of(**settings)


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Writes the example in docs/policies.md as a module, with one change."""
    page = (Path(__file__).parent.parent / "docs" / "policies.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]

    def load(old="", new=""):
        (tmp_path / f"{tmp_path.name}.py").write_text(code.replace(old, new))
        monkeypatch.syspath_prepend(tmp_path)
        return policy_of(joint_layout(["pivot"]), kind=f"{tmp_path.name}:GravityPd")

    return load


def test_the_documented_policy_of_your_own(example):
    policy = example()
    assert [p.name for p in tuned_parameters(policy, ())] == ["p", "d", "gravity"]
    assert_jacobian_is_right(policy)


@pytest.mark.parametrize(
    ("old", "message"), [("[:, None, :]", "jacobian"), ("[:, None]", "controller")]
)
def test_a_wrong_shape_is_refused(example, old, message):
    with pytest.raises(BadInput, match=f"{message}.* shape"):
        example(old, "")
