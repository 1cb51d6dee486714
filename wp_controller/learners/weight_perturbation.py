"""Weight perturbation against a moving-average baseline, with a step that scales itself."""

from __future__ import annotations

import numpy as np

from wp_controller.learners.learner import Learner, Proposal
from wp_controller.space import Space
from wp_controller.trial import Array, Episode

SIGMA = 0.22
STEP = 0.12


class WeightPerturbation(Learner):
    """Perturbs every parameter by ±σ, and judges each by its own group's cost."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space = space
        self._groups = list(dict.fromkeys(space.groups))
        index = {group: k for k, group in enumerate(self._groups)}
        self._member = np.array([index[group] for group in space.groups])
        self.rng = rng
        self.centre = space.start.copy()
        self.average = space.start.copy()
        self.baseline: Array | None = None
        self.spread = np.zeros(len(self._groups))

    def propose(self) -> Proposal:
        x = self.centre + SIGMA * self.rng.choice([-1.0, 1.0], self.centre.size)
        return Proposal(np.clip(x, self._space.lower, self._space.upper))

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        if episode.ending == "tripped":
            self.centre = self.average - 0.5 * (proposal.x - self.centre)
        else:
            told = {group: sum(terms.values()) for group, terms in episode.terms.items()}
            cost = np.array([told.get(group or "", episode.cost) for group in self._groups])
            if self.baseline is None:
                self.baseline = cost
            surprise = cost - self.baseline
            self.baseline = self.baseline + 0.5 * surprise
            self.spread = np.hypot(0.7**0.5 * self.spread, 0.3**0.5 * surprise)
            advantage = surprise / np.where(self.spread > 0, self.spread, 1)
            self.centre -= STEP / SIGMA * advantage[self._member] * (proposal.x - self.centre)
            self.average += 0.3 * (self.centre - self.average)
        self.centre = np.clip(self.centre, self._space.lower, self._space.upper)

    def best(self) -> Array:
        return self.average.copy()
