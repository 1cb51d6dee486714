"""The method for those who name none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.policies import Policy
from wp_controller.policies.pid import PidPolicy

# The most parameters that a method takes. The time to fit its model grows as their cube.
MOST_PARAMETERS = {"trust_region": 50, "fitted_perturbation": 500}
MOST_TO_FIT = 100  # parameters under one cost: a fit wins with 80 of them, and loses with 300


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
    if by_joint and len(free) <= MOST_PARAMETERS["fitted_perturbation"]:
        return "fitted_perturbation"
    if len(free) <= MOST_PARAMETERS["trust_region"]:
        return "trust_region"
    return "fitted_perturbation" if len(free) <= MOST_TO_FIT else "weight_perturbation"


def check_parameter_count(method: str, count: int) -> None:
    """Refuse more parameters than `method`, one of MOST_PARAMETERS, can tune."""
    if count > (most := MOST_PARAMETERS[method]):
        raise BadInput(
            f"{method} tunes at most {most} parameters, not {count}: use weight_perturbation"
        )
