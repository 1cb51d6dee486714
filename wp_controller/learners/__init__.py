"""The methods, by name. A method's code is imported only when a learner is made of it."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wp_controller.errors import BadInput
from wp_controller.learners.default import default_method
from wp_controller.learners.options import Options
from wp_controller.learners.settings import LearningSettings
from wp_controller.spelling import advice

if TYPE_CHECKING:
    from numpy.random import Generator

    from wp_controller.core.parameters import Space
    from wp_controller.learners.learner import Learner
    from wp_controller.policies import Policy

__all__ = ["LOOP_METHOD", "METHODS", "LearningSettings", "default_method", "make_learner"]

LOOP_METHOD = "frequency_response"  # it needs a PidLoop, which none of METHODS takes

# For each method, the `module:function` in this package that makes its learner. The function has
# the signature of `Learner.build`.
METHODS = {
    "trust_region": "trust_region.learner:TrustRegion.build",
    "weight_perturbation": "weight_perturbation:WeightPerturbation.build",
    "fitted_perturbation": "fitted_perturbation:FittedPerturbation.build",
    "finite_differences": "textbook:finite_differences",
    "textbook_perturbation": "textbook:textbook_perturbation",
    "weight_reinforce": "textbook:weight_reinforce",
    "episodic_reinforce": "textbook:episodic_reinforce",
    "online_reinforce": "textbook:online_reinforce",
    "lti_reinforce": "textbook:lti_reinforce",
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
    build = pkgutil.resolve_name(f"{__name__}.{METHODS[method]}")
    learner = build(space, rng, policy, given)
    given.refuse_the_rest()
    return learner
