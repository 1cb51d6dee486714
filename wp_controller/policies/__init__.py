"""Controllers with weights to tune, and how the settings choose one."""

from __future__ import annotations

import inspect
import pkgutil
from dataclasses import replace

import numpy as np

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.policies.actor import Actor
from wp_controller.policies.layout import Layout, joint_layout
from wp_controller.policies.linear import Linear, RadialBasis
from wp_controller.policies.network import Network
from wp_controller.policies.pid import PidPolicy
from wp_controller.policies.policy import Policy
from wp_controller.policies.settings import PolicySettings
from wp_controller.spelling import advice, fold, listing

__all__ = [
    "Actor",
    "Layout",
    "Policy",
    "PolicySettings",
    "joint_layout",
    "make_policy",
    "tuned_parameters",
]

KINDS: dict[str, tuple[type[Policy], tuple[str, ...]]] = {  # with the settings that it ignores
    "pid": (PidPolicy, ("inputs", "angles", "lower", "upper", "centres", "hidden", "weight_limit")),
    "linear": (Linear, ("lower", "upper", "centres", "hidden")),
    "rbf": (RadialBasis, ("hidden",)),
    "network": (Network, ("centres",)),
}


def make_policy(settings: PolicySettings, layout: Layout, seed: int) -> Policy:
    """The policy that the settings name. The same seed gives the same starting weights."""
    kind, ignored = KINDS.get(fold(settings.kind)) or (_imported(settings.kind), ())
    for key in ignored:
        if getattr(settings, key):
            raise BadInput(f"policy.{key}: the policy `{settings.kind}` does not use it")
    policy = kind(settings, layout, np.random.default_rng(seed))
    _check_shapes(policy, settings.kind)
    return policy


def tuned_parameters(policy: Policy, listed: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    """The parameters that the settings list, or every weight of the policy if they list none."""
    weights = {p.name: p for p in policy.parameters}
    if not listed and isinstance(policy, PidPolicy):
        raise BadInput(f"parameters: a PID has no default gains; list some of {listing(weights)}")
    for p in listed:
        if p.name not in weights:
            raise BadInput(
                f"parameters.names: the policy has no weight {p.name!r}. {advice(p.name, weights)}"
            )
        if any(isinstance(choice, str) for choice in p.choices or ()):
            raise BadInput(f"parameters.{p.name}.choices: a weight is a number, not text")
    tuned = tuple(replace(p, group=p.group or weights[p.name].group) for p in listed)
    return tuned or tuple(policy.parameters)


def _imported(name: str) -> type[Policy]:
    if ":" not in name:
        raise BadInput(f"policy.kind: {name!r} is unknown. {advice(name, KINDS)}, or module:Class")
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise BadInput(f"policy.kind: cannot import {name!r}: {error}") from error
    if not (inspect.isclass(kind) and issubclass(kind, Policy)) or inspect.isabstract(kind):
        raise BadInput(
            f"policy.kind: {name!r} must be a subclass of wp_controller.policies.Policy"
            " with `controller` and `jacobian`"
        )
    return kind


def _check_shapes(policy: Policy, name: str) -> None:
    """numpy would broadcast many a wrong shape, and send the result to the robot."""
    if not getattr(policy, "parameters", None):
        raise BadInput(f"policy.kind: {name} must set `parameters`, one for each weight")
    weights, outputs = policy.weights({}), len(policy.outputs.names)
    controller, states = policy.controller(weights), np.zeros((3, len(policy.layout.inputs)))
    for what, result, shape in (
        ("controller, given one state,", controller(states[0]), (outputs,)),
        ("controller, given 3 states,", controller(states), (3, outputs)),
        ("jacobian at 3 states", policy.jacobian(weights, states), (3, outputs, len(weights))),
    ):
        if getattr(result, "shape", None) != shape:
            raise BadInput(f"policy.kind: {name}'s {what} must give an array of shape {shape}")
