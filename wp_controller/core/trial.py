"""What passes between a learner and a rig: a Trial goes out and an Episode comes back."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Value
from wp_controller.core.recording import Recording

Terms = dict[str, dict[str, float]]  # group -> term -> cost
WHOLE = ""  # the group of a cost that is about the whole plant


@dataclass(frozen=True)
class Exploration:
    """Noise on the commands, drawn afresh at every step from `seed`."""

    sigma: float  # in the units of the command
    seed: int
    continuing: bool = False  # the next trial takes over from this one, with no return between


@dataclass(frozen=True)
class Variant:
    """How a trial runs the motion, on a rig that can vary it."""

    rate: float = 1.0  # the share of its full speed
    backwards: bool = False
    held_out: bool = False  # whether it includes the motion that is kept out of learning
    payload: int = 0  # an index into the run's payloads


@dataclass(frozen=True)
class Trial:
    """Values to try once.

    A `probe` is to be added to the reference position, and its rate to the reference velocity.
    It is in rad, with the shape (ticks, joints).
    """

    id: int
    values: dict[str, Value]
    exploration: Exploration | None = None
    probe: Array | None = field(default=None, compare=False, repr=False)
    variant: Variant = field(default=Variant(), kw_only=True, repr=False)
    correction: Any = field(default=None, kw_only=True, repr=False)  # a Correction of the command


@dataclass(frozen=True)
class Rollout:
    """One row per step of a trial that explored with its commands."""

    states: Array  # (steps, inputs)
    actions: Array  # (steps, commands), as sampled, before any clipping
    costs: Array  # (steps,), what followed each action; they add up to the trial's cost


@dataclass(frozen=True)
class Episode:
    """How a trial went. Only a completed one has terms; an invalid one teaches nothing."""

    ending: Literal["completed", "tripped", "invalid"]
    terms: Terms = field(default_factory=dict)
    strain: dict[str, float] = field(default_factory=dict)  # group -> peak share of a limit
    blamed: str | None = None  # the group that exceeded a limit
    reason: str = ""
    rollout: Rollout | None = None
    recording: Recording | None = None
    motions: dict[str, dict[str, float]] = field(default_factory=dict)  # name -> figure -> value
    load: tuple[float, ...] = ()  # what the rig added to each of a policy's outputs

    @property
    def cost(self) -> float:
        """The sum of all terms: +inf after a trip, and NaN if the trial was invalid."""
        if self.ending == "completed":
            return sum(sum(group.values()) for group in self.terms.values())
        return math.inf if self.ending == "tripped" else math.nan


def scored(terms: Terms, strain: dict[str, float] | None = None) -> Episode:
    """The episode that reported costs stand for: +inf is a trip; NaN and -inf are invalid."""
    completed = Episode("completed", terms, strain or {})
    if math.isfinite(completed.cost):
        return completed
    if infinite := [group for group, named in terms.items() if math.inf in named.values()]:
        blamed = infinite[0] if len(infinite) == 1 else WHOLE
        reason = "the plant reported a trip"
        return Episode("tripped", strain=strain or {}, blamed=blamed or None, reason=reason)
    return Episode("invalid", reason="the cost is not a finite number")
