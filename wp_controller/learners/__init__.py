"""The methods, by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from numpy.random import Generator

from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput
from wp_controller.learners import textbook
from wp_controller.learners.default import default_method
from wp_controller.learners.fitted_perturbation import FittedPerturbation
from wp_controller.learners.learner import Learner
from wp_controller.learners.options import Options
from wp_controller.learners.settings import LearningSettings
from wp_controller.learners.trust_region.learner import TrustRegion
from wp_controller.learners.weight_perturbation import WeightPerturbation
from wp_controller.policies import Policy
from wp_controller.spelling import advice

__all__ = ["LOOP_METHOD", "METHODS", "LearningSettings", "default_method", "make_learner"]

LOOP_METHOD = "frequency_response"  # it needs a PidLoop, which none of METHODS takes
METHODS: dict[str, Callable[[Space, Generator, Policy | None, Options], Learner]] = {
    "trust_region": lambda space, rng, *_: TrustRegion(space, rng),
    "weight_perturbation": lambda space, rng, *_: WeightPerturbation(space, rng),
    "fitted_perturbation": lambda space, rng, *_: FittedPerturbation(space, rng),
    "finite_differences": textbook.finite_differences,
    "textbook_perturbation": textbook.textbook_perturbation,
    "weight_reinforce": textbook.weight_reinforce,
    "episodic_reinforce": textbook.episodic_reinforce,
    "online_reinforce": textbook.online_reinforce,
    "lti_reinforce": textbook.lti_reinforce,
}


def make_learner(
    method: str | None,
    space: Space,
    rng: Generator,
    policy: Policy | None,
    options: Mapping[str, Any],
) -> Learner:
    """`options` are the `learning` settings; None is the same as leaving one out."""
    if method is None:
        method = default_method(space.parameters, policy, options)
    if method not in METHODS:
        raise BadInput(f"method: {method!r} is unknown. {advice(method, [*METHODS, LOOP_METHOD])}")
    given = Options(method, options)
    learner = METHODS[method](space, rng, policy, given)
    given.refuse_the_rest()
    return learner
