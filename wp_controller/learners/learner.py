"""What a method has to provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import Fields
from wp_controller.core.trial import Episode, Exploration

if TYPE_CHECKING:
    from numpy.random import Generator

    from wp_controller.core.parameters import Space
    from wp_controller.learners.frequency_response.measurement import Measurement
    from wp_controller.learners.options import Options
    from wp_controller.policies import Policy


@dataclass(frozen=True)
class Proposal:
    """A trial, in the coordinates of the Space."""

    x: Array  # (coordinates,)
    exploration: Exploration | None = None
    probe: Array | None = None  # (ticks, joints), rad; see Trial


class Learner(ABC):
    """Proposes trials and learns from episodes, in numpy and scipy: no clock, I/O or ROS.

    `SAVED` lists every attribute that changes after the constructor, for `core.snapshot`. So does
    each object among them.
    """

    SAVED: Fields
    VERSION = 1  # raise it when the state changes its meaning

    @classmethod
    def build(
        cls, space: Space, rng: Generator, policy: Policy | None, options: Options
    ) -> Learner:
        """Make the learner as `cls(space, rng)`. Override this to take the policy or settings."""
        return cls(space, rng)  # type: ignore[call-arg]

    @abstractmethod
    def propose(self) -> Proposal:
        """The next trial. It is called again, with no `learn` between, after an invalid one."""

    @abstractmethod
    def learn(self, proposal: Proposal, episode: Episode) -> None:
        """Take in the last proposal's episode, completed or tripped."""

    @abstractmethod
    def best(self) -> Array:
        """The point to hand over if the run ended now, shape (coordinates,)."""

    def finished(self) -> bool:
        """Whether more trials are unlikely to pay."""
        return False

    def no_effect(self) -> list[str]:
        """The names of the parameters that showed no effect. `best` has them at their start."""
        return []

    def measurement(self) -> Measurement | None:
        """The stability margins of `best`, if the method has measured them."""
        return None
