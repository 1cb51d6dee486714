"""The frame around a search: it filters outliers, and backs away from repeated trips."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.learners.cautious.credit_assignment import CreditAssignment, Reading
from wp_controller.learners.cautious.outlier_filter import OutlierFilter
from wp_controller.learners.cautious.search import Search
from wp_controller.learners.cautious.stopping_rule import StoppingRule
from wp_controller.learners.learner import Learner, Proposal

RETREAT = 0.12  # reaches, for each trip in a row
LOST = 4  # after this many failures in a row, what was learned no longer fits the plant
RECENT = 5  # trials: one that is in the better half of these becomes the place to retreat to
LONGEST_PATIENCE = 200  # trials, which bounds the state of the stopping rule
HIGH_STRAIN = 0.3  # share of a limit: above it, a strain that doubles bears out a high cost


class CautiousLearner(Learner):
    """Runs the starting values, and from then on a search: by group, if costs come by group."""

    VERSION = 2
    SAVED = fields(
        "searches",
        "rng",
        "by_group",
        "columns",
        "next",
        "home",
        "strain",
        "unanswered",
        "failures",
        doubt="outliers",
        progress="stopping",
    )

    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        search: Callable[[Space, CreditAssignment, np.random.Generator], Search],
    ) -> None:
        self._space = space
        self._credits = [
            CreditAssignment([None] * len(space.groups)),
            CreditAssignment(space.groups),
        ]
        self.searches = [search(space, credit, rng) for credit in self._credits]
        self.rng = rng
        self.by_group = False
        self.columns: list[str] = []  # the names of the terms; none until a trial completes
        self.outliers = OutlierFilter()
        self.stopping = StoppingRule()
        self.next = np.zeros(space.start.size)
        self.home = np.zeros(space.start.size)  # the last trial that did well
        self.strain = 0.0  # the highest in the last completed trial
        self.unanswered = 0  # proposals since the last episode
        self.failures = 0  # trips and outliers in a row

    def propose(self) -> Proposal:
        self.unanswered += 1
        if self.unanswered > 2:  # these values may be what makes the trial invalid
            self.next = self.home + RETREAT * self.rng.uniform(-1, 1, self.home.size)
        return Proposal(self._in_space(self.next))

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        self.unanswered = 0
        x = (proposal.x - self._space.start) / self._space.reach
        if episode.ending == "tripped":
            self._fail(x, episode.blamed)
        elif self.failures >= LOST or self._new_form(episode):
            self._begin(x, episode)
        else:
            self._weigh(x, episode)

    def best(self) -> Array:
        return self._in_space(self.searches[self.by_group].best)

    def finished(self) -> bool:
        return self.stopping.stalled()

    def _new_form(self, episode: Episode) -> bool:
        """Whether the cost has terms or groups that the search was not begun with."""
        known = set().union(*episode.terms.values()) <= {*self.columns}
        return not (self.columns and known and self.by_group == self._has_groups(episode))

    def _has_groups(self, episode: Episode) -> bool:
        return not episode.terms.keys().isdisjoint(self._space.groups)

    def _begin(self, x: Array, episode: Episode) -> None:
        names = [name for terms in episode.terms.values() for name in terms]
        self.columns = list(dict.fromkeys(self.columns + names)) or ["cost"]
        self.by_group = self._has_groups(episode)
        search, credit = self.searches[self.by_group], self._credits[self.by_group]
        patience = search.PATIENCE * max(3, int(credit.sizes.max()))
        self.outliers = OutlierFilter()
        self.stopping = StoppingRule(min(patience, LONGEST_PATIENCE))
        reading = credit.read(episode, self.columns)
        self.next = search.begin(x, reading)
        self._accept(x, reading, episode.cost)

    def _weigh(self, x: Array, episode: Episode) -> None:
        """An outlier has its trial run again.

        A high one that the repeat or the strain bears out is a trip. A low one is tempting, so it
        must keep coming until the search is LOST, and begins again there.
        """
        reading = self._credits[self.by_group].read(episode, self.columns)
        if self.outliers.refutes_the_first(reading.terms):
            self._begin(x, episode)
        elif not self.outliers.is_outlier(reading.terms):
            self.next = self.searches[self.by_group].completed(x, reading)
            self._accept(x, reading, episode.cost)
        elif reading.strain.max() > max(HIGH_STRAIN, 2 * self.strain):
            self._fail(x, max(episode.strain, key=episode.strain.__getitem__))
        elif self.failures and episode.cost > self.stopping.costs[-1]:
            self._fail(x, None)
        else:
            self.failures += 1

    def _accept(self, x: Array, reading: Reading, cost: float) -> None:
        self.outliers.accept(reading.terms)
        self.stopping.add(cost)
        self.strain, self.failures = float(reading.strain.max()), 0
        recent = self.stopping.costs[-RECENT:]
        if cost <= np.sort(recent)[(recent.size - 1) // 2]:
            self.home = x

    def _fail(self, x: Array, group: str | None) -> None:
        self.failures += 1
        if self.columns and self.failures < LOST:
            blame = self._credits[self.by_group].blame(group)
            self.next = self.searches[self.by_group].tripped(x, blame)
        if self.failures > 1 or not self.columns:
            self.next = self._retreat()

    def _retreat(self) -> Array:
        """Go home. If even that fails, go ever further from it.

        The way leads towards the start, or from there to lower gains; failing those, anywhere.
        Gains that trip from the start fall by a reach each time, to 1/e of their values.
        """
        if not self.columns and self.failures < LOST and self._space.gains.any():
            return -1.0 * self._space.gains * np.minimum(self.failures, 1 / self._space.reach)
        beyond = self.failures - 2 if self.columns else self.failures + 1
        way = np.clip(-self.home, -1, 1) if self.home.any() else -1.0 * self._space.logarithmic
        if self.failures > LOST or not way.any():
            way = self.rng.uniform(-1, 1, way.size)
        return self.home + min(RETREAT * beyond, 1) * way

    def _in_space(self, x: Array) -> Array:
        space = self._space
        return np.clip(space.start + x * space.reach, space.lower, space.upper)
