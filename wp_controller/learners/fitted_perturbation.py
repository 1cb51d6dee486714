"""Fitted perturbation: the trials that a baseline would average are fitted by a model instead."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.learners.cautious.credit_assignment import CreditAssignment, Reading
from wp_controller.learners.cautious.learner import CautiousLearner
from wp_controller.learners.cautious.search import Search
from wp_controller.learners.default import check_parameter_count
from wp_controller.learners.fitted.local_search import LocalSearch
from wp_controller.learners.fitted.newton_search import NewtonSearch
from wp_controller.learners.trust_region.effect import shows_effect
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess

SMALL_GROUP = 6  # parameters
STANDS_OUT = 7  # median absolute deviations, which is 4.7 σ of Gaussian noise
REVIEWS = (15, 20, 25, 30, 40, 50)  # the lengths at which a block is searched for effects


class FittedPerturbation(CautiousLearner):
    """Fits a model of the cost to recent trials, and picks each perturbation by it.

    `block` has a row for each recent trial: its point, and then each group's cost. An effect that
    a whole block has `shown` is not doubted again. A snapshot of format 1 has no such fields.
    """

    SAVED = CautiousLearner.SAVED | fields("block", "shown", "idle")

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        check_parameter_count("fitted_perturbation", space.start.size)
        super().__init__(space, rng, _search)

    def best(self) -> Array:
        return np.where(getattr(self, "idle", False), self._space.start, super().best())

    def no_effect(self) -> list[str]:
        return [self._space.names[k] for k in np.flatnonzero(getattr(self, "idle", False))]

    def _begin(self, x: Array, episode: Episode) -> None:
        self.block: list[Array] = []
        self.shown = x != 0  # no costs are known of the way from the start to here
        self.idle = np.zeros(x.size, bool)
        super()._begin(x, episode)

    def _accept(self, x: Array, reading: Reading, cost: float) -> None:
        super()._accept(x, reading, cost)
        if not hasattr(self, "block") or self.shown.all():
            return
        self.block.append(np.append(x, reading.terms.sum(axis=1)))
        if len(self.block) in REVIEWS:
            self._review()
        if len(self.block) == REVIEWS[-1]:
            self.shown, self.block = ~self.idle, []

    def _review(self) -> None:
        """Judge the parameters by a Gaussian process of their group's cost.

        A group's gains are judged together. One of them may only keep the others stable, which the
        costs of completed trials do not show.
        """
        member, gains = self._credits[self.by_group].member, self._space.gains
        points, costs = np.hsplit(np.array(self.block), [member.size])
        for group in np.unique(member[~self.shown]):
            own = member == group
            seen = own | (self._space.groups[own.argmax()] is None)  # all move the total cost
            if len(points) <= seen.sum():
                continue
            model = GaussianProcess(points[:, seen], costs[:, group])
            others = (np.arange(own.size) == k for k in np.flatnonzero(own & ~gains))
            for part in (own & gains, *others):
                if part.any() and not self.shown[part].any():
                    self.idle[part] = not shows_effect(model, part[seen])
            if not _is_steady(costs[:, group]):
                self.idle[own & gains] = False


def _is_steady(costs: Array) -> bool:
    """Whether no cost stands out from the usual scatter, as the start's or a near trip's does."""
    distances = np.abs(costs - np.median(costs))
    return bool(distances.max() <= STANDS_OUT * np.median(distances))


def _search(space: Space, credit: CreditAssignment, rng: np.random.Generator) -> Search:
    """A few trials can map a small group's cost. A large one needs a model that assumes more."""
    search = LocalSearch if credit.sizes.max() <= SMALL_GROUP else NewtonSearch
    return search(space, credit, rng)
