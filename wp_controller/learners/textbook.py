"""The methods of Tedrake's chapter and Globerson's notes, each put together from the parts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput
from wp_controller.learners import baselines
from wp_controller.learners.baselines import Baseline
from wp_controller.learners.critic import Critic
from wp_controller.learners.episodic_reinforce import (
    EpisodicReinforce,
    by_critic,
    cost_to_go,
    whole_cost,
)
from wp_controller.learners.finite_differences import FiniteDifferences
from wp_controller.learners.gradient_descent import GradientDescent
from wp_controller.learners.learner import Learner
from wp_controller.learners.likelihood import Likelihood
from wp_controller.learners.online_reinforce import OnlineReinforce
from wp_controller.learners.options import Options
from wp_controller.learners.recent_costs import RecentCosts
from wp_controller.learners.steps import STEPS, SelfScaled
from wp_controller.learners.weight_noise import NOISES, WeightNoise
from wp_controller.policies import Policy
from wp_controller.policies.linear import Linear
from wp_controller.policies.outputs import Softmax
from wp_controller.policies.pid import PidPolicy

SIGMA_RANGE = (0.01, 2.0)  # a learned sigma stays within these multiples of its start
NEEDS = {  # why a method cannot use a baseline
    "second_trial": "that is a trial without noise, which only methods on the weights run",
    "importance_sampled": "that weighs whole trials by a smooth density, which this has not",
    "optimal": "that is derived for the score of a whole trial, which this has not",
    "critic": "that learns the cost to come before a trial's end, from noise on the commands",
}


def finite_differences(space: Space, _: Generator, __: Policy | None, options: Options) -> Learner:
    """Estimate the gradient by changing one parameter at a time."""
    descent = _descent(space, options, "self_scaled", 0.15)
    return FiniteDifferences(descent, _recent(options), options.take("sigma", 0.1))


def textbook_perturbation(
    space: Space, rng: Generator, _: Policy | None, options: Options
) -> Learner:
    """Weight perturbation as the text gives it, with noise of any distribution."""
    baseline = _baseline(options, ("moving_average", "second_trial", "none"), 0.5)
    return _weight_noise(space, rng, options, options.take("noise", "sign"), 0.0, baseline)


def weight_reinforce(space: Space, rng: Generator, _: Policy | None, options: Options) -> Learner:
    """REINFORCE with Gaussian noise on the weights. It can learn the noise's size too."""
    reasons = dict.fromkeys(NOISES, "its density has no derivative; textbook_perturbation takes it")
    noise = options.choose("noise", ("gaussian",), reasons)
    valid = ("moving_average", "importance_sampled", "optimal", "second_trial", "none")
    baseline = _baseline(options, valid, 0.25)
    return _weight_noise(space, rng, options, noise, options.take("sigma_rate", 0.0), baseline)


def episodic_reinforce(
    space: Space,
    rng: Generator,
    policy: Policy | None,
    options: Options,
    usual: str = "moving_average",
) -> Learner:
    """REINFORCE with noise on the commands. `usual` is the default baseline."""
    likelihood = _likelihood(space, policy, options)
    credit, discount = options.take("credit", "to_go"), options.take("discount", 1.0)
    valid = (usual, "moving_average", "importance_sampled", "optimal", "critic", "none")
    baseline = _baseline(options, ("critic", *valid) if credit == "critic" else valid, 0.1)
    assert baseline is not None
    if isinstance(baseline, Critic) and credit == "whole":
        raise BadInput("learning.baseline: a critic knows only the cost to come; set credit to_go")
    if credit != "critic":
        returns = {"whole": whole_cost, "to_go": cost_to_go}[credit](discount)
    elif isinstance(baseline, Critic):
        returns = by_critic(baseline, discount, options.take("trace_decay", 0.9))
    else:
        raise BadInput("learning.baseline: with credit critic, the critic is the baseline too")
    descent = _descent(space, options, "adam", 0.02)
    return EpisodicReinforce(descent, _recent(options), rng, likelihood, baseline, returns)


def lti_reinforce(space: Space, rng: Generator, policy: Policy | None, options: Options) -> Learner:
    """Linear feedback. Its cost to come is then quadratic, which makes the critic the baseline."""
    if policy and (
        not isinstance(policy, Linear | PidPolicy) or isinstance(policy.outputs, Softmax)
    ):
        raise BadInput(
            "policy.kind: lti_reinforce needs `linear` or `pid`, with gaussian output;"
            " episodic_reinforce takes any policy"
        )
    return episodic_reinforce(space, rng, policy, options, "critic")


def online_reinforce(
    space: Space, rng: Generator, policy: Policy | None, options: Options
) -> Learner:
    """REINFORCE on one unbroken run, with an eligibility trace."""
    likelihood = _likelihood(space, policy, options)
    baseline = _baseline(options, ("moving_average", "none"), 0.1)
    assert baseline is not None
    if (decay := options.take("trace_decay", 0.95)) == 1:
        raise BadInput("learning.trace_decay: must be below 1, or the trace grows without bound")
    descent = _descent(space, options, "adam", 0.02)
    return OnlineReinforce(descent, _recent(options), rng, likelihood, baseline, decay)


def _weight_noise(
    space: Space,
    rng: Generator,
    options: Options,
    noise: str,
    sigma_rate: float,
    baseline: Baseline | None,
) -> Learner:
    start = np.full(len(space.start), math.log(options.take("sigma", 0.15)))
    lower, upper = (start + math.log(multiple) for multiple in SIGMA_RANGE)
    log_sigma = GradientDescent(
        start, lower, upper, SelfScaled(sigma_rate), options.take("batch", 1), 0.5
    )
    descent = _descent(space, options, "self_scaled", 0.08)
    return WeightNoise(descent, _recent(options), rng, NOISES[noise], log_sigma, baseline)


def _descent(space: Space, options: Options, usual_step: str, usual_rate: float) -> GradientDescent:
    has_rate = "learning_rate" in options.given
    name = options.take("step", "plain" if has_rate else usual_step)
    if name == "plain" and not has_rate:
        raise BadInput("learning.learning_rate: the plain step needs one, in the cost's own unit")
    step = STEPS[name](options.take("learning_rate", 0.2 if name == "adagrad" else usual_rate))
    batch, max_step = options.take("batch", 1), options.take("max_step", 0.25)
    return GradientDescent(space.start, space.lower, space.upper, step, batch, max_step)


def _recent(options: Options) -> RecentCosts:
    return RecentCosts(options.take("clip", 5.0))


def _baseline(options: Options, valid: Sequence[str], usual_rate: float) -> Baseline | None:
    """None stands for a second trial."""
    name = options.choose("baseline", list(dict.fromkeys(valid)), NEEDS)
    if name in ("none", "second_trial"):
        return baselines.NoBaseline() if name == "none" else None
    rate = options.take("baseline_rate", usual_rate)
    if name == "moving_average":
        return baselines.MovingAverage(rate, options.take("baseline_start", None))
    if name == "importance_sampled":
        return baselines.ImportanceSampled(memory=round(2 / rate - 1))
    return baselines.Optimal(rate) if name == "optimal" else Critic(rate)


def _likelihood(space: Space, policy: Policy | None, options: Options) -> Likelihood:
    if policy is None:
        raise BadInput(
            f"method: {options.method} puts noise on the commands, so it needs a policy"
            " and the rig `direct` or `gymnasium`"
        )
    usual_sigma = 1.0 if isinstance(policy.outputs, Softmax) else 0.1
    return Likelihood(policy, space, options.take("sigma", usual_sigma))
