"""Bayesian optimisation in a trust region around the best trial."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.errors import BadInput
from wp_controller.learners.cautious.stopping_rule import StoppingRule
from wp_controller.learners.learner import Learner, Proposal
from wp_controller.learners.trust_region.effect import without_effect
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess
from wp_controller.learners.trust_region.scale import Scale
from wp_controller.learners.trust_region.trips import is_safe

MOST_PARAMETERS = 50
RADIUS = 0.3  # reaches, at first
GROW = 1.5
SHRINK = 0.9
LEAST = 0.1
CURIOSITY = 1.5
WARY = None
RECENTRE = False
STRETCH = 0.5
MEMORY = 60
CANDIDATES, ROUNDS = 100, 10


class TrustRegion(Learner):
    """Fits a Gaussian process to recent trials, and minimises its lower confidence bound."""

    SAVED = fields(
        "rng", "points", "costs", "next", "chosen", "idle", "shown", "radius", "failures",
        "unanswered", "stopping",
    )  # fmt: skip

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        size = space.start.size
        if size > MOST_PARAMETERS:
            raise BadInput(
                f"trust_region tunes at most {MOST_PARAMETERS} parameters, not {size}: "
                "use weight_perturbation"
            )
        self._space = space
        self._scale = Scale(space)
        self._memory = MEMORY + 2 * size
        self.rng = rng
        self.points = np.zeros((0, size))
        self.costs = np.zeros(0)  # +inf for a trip
        self.next = self.chosen = space.start
        self.idle = np.zeros(size, bool)
        self.shown = np.zeros(size, bool)  # effects that were seen in trials since forgotten
        self.radius = RADIUS
        self.failures = 0  # trips in a row
        self.unanswered = 0  # proposals since the last episode
        self.stopping = StoppingRule(6 * max(3, size))

    def propose(self) -> Proposal:
        if self.unanswered == 2:  # it is the values that make the trial invalid
            self.learn(Proposal(self.next), Episode("tripped"))
        self.unanswered += 1
        return Proposal(self.next)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        self.unanswered = 0
        self.points = np.vstack([self.points, proposal.x])
        self.costs = np.append(self.costs, episode.cost)
        if episode.ending == "tripped":
            self.failures += 1
            self.radius = max(self.radius / 2, LEAST)
        else:
            self.failures = 0
            self.stopping.add(episode.cost)
            better = episode.cost < self.costs[:-1].min(initial=np.inf)
            if len(self.costs) > 1:
                self.radius = float(np.clip(self.radius * (GROW if better else SHRINK), LEAST, 1))
        self._plan()

    def best(self) -> Array:
        return self.chosen

    def finished(self) -> bool:
        return self.stopping.stalled()

    def no_effect(self) -> list[str]:
        return [name for name, idle in zip(self._space.names, self.idle, strict=True) if idle]

    def _plan(self) -> None:
        scale, start = self._scale, self._space.start
        done = np.isfinite(self.costs)
        if not done.any():
            self.next = start
            return
        features = scale.features(self.points)
        model = GaussianProcess(features[done], self.costs[done], scale.owners)
        anchor = self.points[done][model.predict(features[done])[0].argmin()]
        if WARY is not None:
            hope = self._search(model, anchor, features, done, -WARY)
            if RECENTRE:
                anchor = hope
        else:
            hope = anchor
        self.idle = without_effect(model, scale.features(hope), scale.owners, scale.features(start))
        self.chosen = np.where(self.idle, start, hope)
        self.next = anchor if self.failures > 1 else self._search(model, anchor, features, done, CURIOSITY)

    def _search(self, model: GaussianProcess, anchor: Array, features: Array, done: Array, curiosity) -> Array:
        scale, space = self._scale, self._space
        lengths = model.weights ** -STRETCH
        radii = np.minimum(self.radius * lengths / np.exp(np.log(lengths).mean()), 1)
        centre = scale.u(anchor)
        step = scale.u(anchor + space.steps(anchor)) - centre
        radii = np.maximum(radii, step * np.where(scale.unordered, space.choices, 1))
        mean, spread, best = np.zeros(centre.size), 1.0, anchor
        for _ in range(ROUNDS):
            steps = np.clip(mean + spread * self.rng.normal(size=(CANDIDATES, mean.size)), -1, 1)
            x = np.vstack([scale.x(centre + radii * steps), best])
            candidates = scale.features(x)
            cost, deviation = model.predict(candidates)
            safe = is_safe(candidates, features[done], features[~done])
            order = np.argsort(np.where(safe, cost - curiosity * deviation, np.inf))
            best = x[order[0]]
            mean = np.clip((scale.u(x[order[:5]]).mean(axis=0) - centre) / radii, -1, 1)
            spread *= 0.75
        return best
