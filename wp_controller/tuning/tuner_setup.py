"""What a Tuner was made with: checked once, and able to make its learner again."""

from __future__ import annotations

import hashlib
import json
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from wp_controller.core.parameters import Parameter, Space
from wp_controller.errors import BadInput
from wp_controller.learners import LOOP_METHOD, default_method, make_learner
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.learner import Learner
from wp_controller.learners.options import Options
from wp_controller.policies import Policy

if TYPE_CHECKING:
    from wp_controller.learners.frequency_response.loop import PidLoop

SIGNS = {"minimize": 1.0, "maximize": -1.0}  # from what is told to a cost


@dataclass(frozen=True)
class TunerSetup:
    """The arguments of Tuner. `margins` has those of `gain` and `phase` that were given."""

    parameters: tuple[Parameter, ...]
    method: str | None
    seed: int
    direction: str
    options: Mapping[str, Any]
    margins: Mapping[str, float]
    policy: Policy | None = field(default=None, repr=False)
    loop: PidLoop | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        expect("method", self.method, str | None, "the name of a method")
        expect("policy", self.policy, Policy | None, "a Policy")
        if not isinstance(self.direction, str) or self.direction not in SIGNS:
            raise BadInput(f"direction: must be 'minimize' or 'maximize', not {self.direction!r}")
        for name, margin in self.margins.items():
            expect(f"the {name} margin", margin, Real, "a number")
        if self.loop is None:
            if self.margins or self.method == LOOP_METHOD:
                raise BadInput(f"{LOOP_METHOD} and its margins need `loop`, a PidLoop")
        elif self.method not in (None, LOOP_METHOD):
            raise BadInput(f"loop: only {LOOP_METHOD} uses it, not {self.method}")
        elif self.sign < 0 or self.space.discrete.any():
            raise BadInput(f"loop: {LOOP_METHOD} only minimises, and tunes no integers or choices")

    @property
    def sign(self) -> float:
        """The factor that turns what is told into a cost, and back."""
        return SIGNS[self.direction]

    @cached_property
    def chosen_method(self) -> str:
        """The method that runs, whether or not one was named."""
        if self.loop is not None:
            return LOOP_METHOD
        if self.method is None:
            return default_method(self.parameters, self.policy, self.options)
        return self.method

    @cached_property
    def space(self) -> Space:
        return Space(self.parameters)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the parameters, in order. A learner's state means nothing under another."""
        rows = [
            [p.name, p.group or None, p.kind or None, p.integer, p.choices]
            + [float(number) + 0.0 for number in (p.number(p.start), p.lower, p.upper)]
            for p in self.parameters
        ]
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]

    def learner(self) -> Learner:
        """A learner that has seen no trial."""
        try:
            rng = np.random.default_rng(self.seed)
        except (TypeError, ValueError):
            raise BadInput(f"seed: must be a whole number from 0 up, not {self.seed!r}") from None
        if self.loop is None:
            return make_learner(self.chosen_method, self.space, rng, self.policy, self.options)
        from wp_controller.learners.frequency_response.learner import FrequencyResponse

        Options(LOOP_METHOD, self.options).refuse_the_rest()
        return FrequencyResponse(self.space, rng, self.loop, Margins(**self.margins))

    def arguments(self) -> dict[str, Any]:
        """The keywords that make the same Tuner, but for its policy and loop, as JSON data."""
        margins = {"margin": self.margins.get("gain"), "phase_margin": self.margins.get("phase")}
        return {
            "parameters": [asdict(parameter) for parameter in self.parameters],
            "method": self.chosen_method,
            "seed": int(self.seed) if isinstance(self.seed, int | np.integer) else 0,
            "direction": self.direction,
            **{name: float(margin) for name, margin in margins.items() if margin is not None},
            **Options(self.chosen_method, self.options).given,
        }


def listed(parameters: Any) -> tuple[Parameter, ...]:
    """`parameters` as a tuple, if it is a collection of nothing else."""
    expect("parameters", parameters, Iterable, "a list of Parameter")
    found = tuple(parameters)
    for parameter in found:
        expect("parameters", parameter, Parameter, "a list of Parameter")
    return found


def expect(name: str, value: Any, kind: Any, wanted: str) -> None:
    """Raise BadInput unless the argument `name` is an instance of `kind`, in words `wanted`."""
    if not isinstance(value, kind):
        raise BadInput(f"{name}: must be {wanted}, not {reprlib.repr(value)}")
