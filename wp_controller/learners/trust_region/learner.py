"""Bayesian optimisation in a trust region around the best trial."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.learners.cautious.stopping_rule import StoppingRule
from wp_controller.learners.default import check_parameter_count
from wp_controller.learners.learner import Learner, Proposal
from wp_controller.learners.trust_region.acquisition import next_trial
from wp_controller.learners.trust_region.effect import KNOWS_NOISE, without_effect
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess
from wp_controller.learners.trust_region.outliers import far_above, leaps, lone_low
from wp_controller.learners.trust_region.scale import Scale
from wp_controller.learners.trust_region.trips import TripModel, retreat

RADIUS = 0.3  # reaches, at first: a gain moves by a third, which shows above usual noise
LEAST_RADIUS = 0.1  # reaches: shorter steps would measure only noise
GROW = 1.5  # after the best trial so far
SHRINK = 0.9  # after another, so that the radius holds if one trial in five is the best
MEMORY = 60  # trials, and two more for each parameter
LOST = 2  # trips in a row, after which a cost that leaps is the new normal
PATIENCE = 6  # trials that it takes to show progress, for each parameter


class TrustRegion(Learner):
    """Fits a Gaussian process to the total cost of recent trials, and steps from the anchor.

    The anchor is the completed trial that the model rates best. It is what is handed over, with
    the parameters that showed no effect put back to their start.
    """

    SAVED = fields(
        "rng", "points", "costs", "told", "next", "anchor", "idle", "shown", "radius", "failures",
        "unanswered", "repeating", "stopping",
    )  # fmt: skip

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        size = space.start.size
        check_parameter_count("trust_region", size)
        self._space = space
        self._scale = Scale(space)
        self._memory = MEMORY + 2 * size
        self.rng = rng
        self.points = np.zeros((0, size))
        self.costs = np.zeros(0)  # +inf for a trip
        self.told = 0
        self.next = self.anchor = space.start
        self.idle = np.zeros(size, bool)
        self.shown = np.zeros(size, bool)  # effects that were seen in trials since forgotten
        self.radius = RADIUS
        self.failures = 0  # trips in a row
        self.unanswered = 0  # proposals since the last episode
        self.repeating = False  # the next trial checks a cost that leapt
        self.stopping = StoppingRule(PATIENCE * max(3, size))

    def propose(self) -> Proposal:
        if self.unanswered == 2:  # it is these values that make the trial invalid
            self.learn(Proposal(self.next), Episode("tripped"))
        self.unanswered += 1
        return Proposal(self.next)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        self.unanswered = 0
        leapt = self.failures < LOST and leaps(episode.cost, self.costs)
        self.repeating = leapt and not self.repeating
        if self.repeating:
            return
        if leapt:
            episode = Episode("tripped")
        if episode.ending == "tripped":
            self.failures += 1
            self.radius = max(self.radius / 2, LEAST_RADIUS)
        else:
            self.failures = 0
            self.stopping.add(episode.cost)
            if np.isfinite(self.costs).any():
                factor = GROW if episode.cost < self.costs.min() else SHRINK
                self.radius = min(max(self.radius * factor, LEAST_RADIUS), 1.0)
        self._remember(proposal.x, episode.cost)
        if (suspect := lone_low(self.costs)) is not None:
            self.next = self.points[suspect]
        else:
            self._plan()

    def best(self) -> Array:
        return np.where(self.idle, self._space.start, self.anchor)

    def finished(self) -> bool:
        return self.stopping.stalled()

    def no_effect(self) -> list[str]:
        return [self._space.names[k] for k in np.flatnonzero(self.idle)]

    def _remember(self, x: Array, cost: float) -> None:
        """A cost far below all others has had its trial run again, and goes unless it repeats."""
        kept = np.arange(len(self.costs))[1 - self._memory :]
        suspect = lone_low(self.costs)
        if suspect is not None and cost > np.sort(self.costs)[:2].mean():
            kept = kept[kept != suspect]
        self.points = np.vstack([self.points[kept], x])
        self.costs = np.append(self.costs[kept], cost)
        self.told += 1
        if self.told % self._memory == 0:
            self.shown = self.shown | ~self.idle

    def _plan(self) -> None:
        scale = self._scale
        features, bad = scale.features(self.points), far_above(self.costs)
        usable = cdist(features, features[bad]).min(axis=1, initial=np.inf) > 0
        if not usable.any():
            never = not self.stopping.costs.size
            self.next = retreat(self._space, self.anchor, self.failures, never, self.rng)
            return
        model = GaussianProcess(features[~bad], self.costs[~bad], scale.owners)
        self.anchor = self.points[usable][model.predict(features[usable])[0].argmin()]
        needed = self.shown | self._kept_from_tripping(bad) | (np.ptp(self.points, axis=0) == 0)
        anchor, start = scale.features(np.array([self.anchor, self._space.start]))
        self.idle = without_effect(model, anchor, start, needed)
        if self.failures > 2:
            self.next = retreat(self._space, self.anchor, self.failures - 2, False, self.rng)
        elif self.failures == 2:
            self.next = self.anchor
        else:
            fluke = np.isfinite(self.costs[bad]).sum() == 1  # one wild cost marks no region
            trips = TripModel(features, np.isinf(self.costs) if fluke else bad, anchor)
            self.next = next_trial(model, trips, scale, self.anchor, self._radii(), self.rng)
            if self.told % 2 and len(self.costs) > KNOWS_NOISE * self.idle.size:
                self.next = np.where(self.idle, self._towards_start(), self.next)

    def _towards_start(self) -> Array:
        """Every other trial takes the idle parameters back, to test what is handed over."""
        space = self._space
        back = np.clip(space.start, self.anchor - space.reach, self.anchor + space.reach)
        back = space.rounded(back)
        return np.where(abs(back - self.anchor) <= space.reach * (1 + 1e-12), back, self.anchor)

    def _radii(self) -> Array:
        """An idle parameter may be on a plateau, so it takes the longest steps that it may."""
        if len(self.costs) <= KNOWS_NOISE * self.idle.size:
            return np.full(self.idle.size, self.radius)
        longest = 1 + self._scale.wide * np.ptp(self._scale.u(self.points), axis=0)
        return np.where(self.idle, longest, self.radius)

    def _kept_from_tripping(self, bad: Mask) -> Mask:
        """The parameters whose starting value only trials that tripped have reached."""
        offsets = self.points - self._space.start
        tried, completed = ((o.min(0) <= 0) & (o.max(0) >= 0) for o in (offsets, offsets[~bad]))
        return tried & ~completed
