"""The method for those who name none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from wp_controller.core.parameters import Parameter
from wp_controller.learners import fitted_perturbation
from wp_controller.learners.trust_region import learner as trust_region
from wp_controller.policies import Policy
from wp_controller.policies.pid import PidPolicy


def default_method(
    parameters: Sequence[Parameter], policy: Policy | None, options: Mapping[str, Any]
) -> str:
    """The best of METHODS for these parameters. `options` are the `learning` settings."""
    if any(value is not None for value in options.values()):
        return "weight_perturbation"
    if policy is not None and not isinstance(policy, PidPolicy):
        return "weight_perturbation"
    free = [p for p in parameters if p.lower < p.upper]
    groups = [p.group for p in free if p.is_gain and p.group]
    by_joint = len(set(groups)) > 1 and 2 * len(groups) > len(free)
    if by_joint and len(free) <= fitted_perturbation.MOST_PARAMETERS:
        return "fitted_perturbation"
    return "trust_region" if len(free) <= trust_region.MOST_PARAMETERS else "weight_perturbation"
