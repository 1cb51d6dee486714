"""The methods, by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from wp_controller.errors import BadInput
from wp_controller.learners.fitted_perturbation import FittedPerturbation
from wp_controller.learners.learner import Learner
from wp_controller.learners.settings import LearningSettings
from wp_controller.learners.weight_perturbation import WeightPerturbation
from wp_controller.policies import Policy
from wp_controller.space import Space

__all__ = ["METHODS", "LearningSettings", "make_learner"]

METHODS = {"weight_perturbation": WeightPerturbation, "fitted_perturbation": FittedPerturbation}


def make_learner(
    method: str,
    space: Space,
    rng: np.random.Generator,
    policy: Policy | None,
    options: Mapping[str, Any],
) -> Learner:
    """`options` are the `learning` settings; None is the same as leaving one out."""
    if method not in METHODS:
        raise BadInput(f"method: {method!r} is not one of {', '.join(METHODS)}")
    for key, value in options.items():
        if value is not None:
            raise BadInput(f"learning.{key}: {method} does not use it")
    return METHODS[method](space, rng)
