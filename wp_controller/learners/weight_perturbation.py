"""Weight perturbation against a moving-average baseline, with a step that scales itself."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.learners.cautious.credit_assignment import Reading, imbalance
from wp_controller.learners.cautious.learner import CautiousLearner
from wp_controller.learners.cautious.search import Search

# These were fitted together on simulated arms, so none has a derivation of its own. Distances are
# in reaches (see `Space`), and a rate is the share of the newest trial in a moving average.
SIGMA = 0.11  # the size of a perturbation
STEP = 0.046  # the update, for an advantage of one RMS
BASELINE_RATE = 0.47  # of the cost
SPREAD_RATE = 0.17  # of the squared difference between cost and baseline
CLIP = 2.8  # the largest advantage, in RMS
SHARING = 0.44  # weight of the evidence from other parameters of the same kind
MOMENTUM = 0.78  # weight of the average of earlier updates
MOMENTUM_RATE = 0.12
UP = 0.16  # RMS: a gain that shows no effect is too small to matter, so it creeps up
AVERAGE_RATE = 0.38  # of the values that are handed over
SETTLING = 0.0076  # per update: the step shrinks, and the average lengthens
SETTLED = 300  # updates, after which the step shrinks no more, so that it can follow a drift
BOLDNESS = 0.2  # growth of σ and the step with a group's `imbalance`
TRIP_BACK = 0.12  # how far a blamed group moves away from a trip
SHRINK_ALL = 0.22  # how much a trip lowers the log of every group's trust, which scales its steps
SHRINK_BLAMED = 0.35  # how much more it lowers that of the blamed group
LEAST_TRUST = 0.1
REGAIN = 0.028  # share of the lost trust that a completed trial brings back


class WeightPerturbation(CautiousLearner):
    """Perturbs every parameter by ±σ, and judges each by its own group's cost."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        super().__init__(space, rng, PerturbationSearch)


class PerturbationSearch(Search):
    """The update is Δα = −η (cost − baseline) β, for a perturbation β, with η set by the costs.

    It hands over a moving average of the centre, not the luckiest trial.
    """

    PATIENCE = 8
    SAVED = Search.SAVED | fields(
        "centre", "last", "baseline", "spread", "trust", "momentum", "updates"
    )

    def begin(self, x: Array, reading: Reading) -> Array:
        self.centre = self.best = self.last = x
        self.baseline = reading.terms
        self.spread = np.zeros(len(reading.terms))  # mean square of the surprises
        self.trust = np.ones(len(reading.terms))
        self.momentum = np.zeros(x.size)
        self.updates = 0
        return self._perturbed()

    def completed(self, x: Array, reading: Reading) -> Array:
        self.last, self.updates = x, self.updates + 1
        advantage = self._advantage(reading.terms)[self._credit.member]
        push = self._shared(-advantage * np.sign(x - self.centre))
        self.momentum = self.momentum + MOMENTUM_RATE * (push - self.momentum)
        settled = 1 / (1 + SETTLING * min(self.updates, SETTLED))
        step = settled * self._step() * (push + MOMENTUM * self.momentum + UP * self._gains)
        self.centre = self._bounded(self.centre + step)
        self.best = self.best + settled * AVERAGE_RATE * (self.centre - self.best)
        self.trust = self.trust + REGAIN * (1 - self.trust)
        return self._perturbed()

    def tripped(self, x: Array, blame: Array) -> Array:
        """All go back to their average, and the blamed go on, away from the perturbation."""
        blamed = blame[self._credit.member]
        away = -TRIP_BACK * blamed * np.sign(x - self.centre)
        self.centre = self.best = self._bounded(self.best + away)
        self.momentum = self.momentum * (1 - blamed)
        self.trust = np.maximum(
            self.trust * np.exp(-SHRINK_ALL - SHRINK_BLAMED * blame), LEAST_TRUST
        )
        return self._perturbed()

    def _advantage(self, terms: Array) -> Array:
        """Each group's cost less its baseline, in RMS of such surprises.

        A surprise is relative to the size of the costs: for positive ones, much like a log ratio.
        """
        size = (np.abs(terms) + np.abs(self.baseline)).sum(axis=1)
        surprise = (terms - self.baseline).sum(axis=1) / np.where(size > 0, size, 1)
        self.baseline = self.baseline + BASELINE_RATE * (terms - self.baseline)
        self.spread = self.spread + max(SPREAD_RATE, 1 / self.updates) * (surprise**2 - self.spread)
        return np.clip(surprise / np.sqrt(self.spread + 1e-300), -CLIP, CLIP)

    def _shared(self, push: Array) -> Array:
        """Joints resemble each other, so each parameter also follows the others of its kind."""
        others = np.bincount(self._kinds, push)[self._kinds] - push
        count = np.bincount(self._kinds)[self._kinds]
        return push + SHARING * others / np.maximum(np.sqrt(count), count / 3)

    def _step(self) -> Array:
        """The signal-to-noise ratio falls as a group grows, and the step with it."""
        crowding = np.minimum(1, 3 / self._credit.sizes) ** 0.6
        return STEP * (self._boldness() * crowding)[self._credit.member]

    def _boldness(self) -> Array:
        return self.trust * (1 + BOLDNESS * np.minimum(imbalance(self.baseline), 4.6))

    def _perturbed(self) -> Array:
        sigma = SIGMA * self._boldness()[self._credit.member] ** 1.3
        x = self.centre + sigma * self._rng.choice([-1.0, 1.0], sigma.size)
        return np.clip(x, self.last - 1, self.last + 1)
