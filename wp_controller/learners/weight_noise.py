"""Weight perturbation as written, and REINFORCE on the weights (Tedrake, 17.3 and 17.4)."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.learners.baselines import Baseline
from wp_controller.learners.gradient_descent import GradientDescent
from wp_controller.learners.gradient_learner import GradientLearner, GradientSample
from wp_controller.learners.learner import Proposal
from wp_controller.learners.recent_costs import RecentCosts

Noise = Callable[[np.random.Generator, int], Array]
NOISES: dict[str, Noise] = {  # each has mean 0 and variance 1
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-math.sqrt(3), math.sqrt(3), n),
    "sign": lambda rng, n: np.where(rng.random(n) < 0.5, -1.0, 1.0),
}


class WeightNoise(GradientLearner):
    """Δα = -η (J(α + β) - b) β / σ²: equation 17.2, and 17.3 when β is Gaussian.

    With no `baseline`, b is the cost of a second trial at α, which is equation 17.1.
    `log_sigma` follows the same rule, with the Gaussian score β²/σ² - 1; its rate may be 0.
    A trial is clipped to the bounds, and scored by the β that was drawn.
    """

    SAVED = GradientLearner.SAVED | fields("rng", "log_sigma", "baseline", "beta", "unperturbed")

    def __init__(
        self,
        descent: GradientDescent,
        recent: RecentCosts,
        rng: np.random.Generator,
        noise: Noise,
        log_sigma: GradientDescent,
        baseline: Baseline | None,
    ) -> None:
        super().__init__(descent, recent)
        self._noise = noise
        self.rng = rng
        self.log_sigma = log_sigma
        self.baseline = baseline
        self.beta = np.zeros_like(descent.x)
        self.unperturbed: list[float] = []  # the second trial's cost, once it has run

    def propose(self) -> Proposal:
        if self._second_trial_is_next():
            return Proposal(self.descent.x)
        self.beta = np.exp(self.log_sigma.x) * self._noise(self.rng, len(self.beta))
        return Proposal(self.descent.within_bounds(self.descent.x + self.beta))

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        if episode.ending == "tripped":
            self._trip()
            self.descent.tripped(proposal.x)
            return
        self.descent.completed(proposal.x)
        if self._second_trial_is_next():
            self.unperturbed = [episode.cost]
            return
        if costs := self.recent.admit([*self.unperturbed, episode.cost]):
            self._update(costs[-1], unperturbed=costs[0])
        self.unperturbed = []

    def _trip(self) -> None:
        if (cost := self.recent.of_a_trip()) is not None and not self._second_trial_is_next():
            self._update(cost, unperturbed=self.recent.median())
        self.unperturbed = []

    def _update(self, cost: float, unperturbed: float) -> None:
        sigma = np.exp(self.log_sigma.x)
        scores = np.concatenate([self.beta / sigma**2, (self.beta / sigma) ** 2 - 1])
        sample = GradientSample(scores[None], np.array([cost]), {"x": self.descent.x + self.beta})
        gradient = (
            self.baseline.gradient(sample, self._log_probability)
            if self.baseline
            else sample.gradient(np.array(unperturbed))
        )
        if gradient is not None:
            self.descent.add(gradient[: len(sigma)])
            self.log_sigma.add(gradient[len(sigma) :])

    def _log_probability(self, draws: dict[str, Array]) -> float:
        distances = (draws["x"] - self.descent.x) / np.exp(self.log_sigma.x)
        return float(-np.sum(distances**2 / 2 + self.log_sigma.x))

    def _second_trial_is_next(self) -> bool:
        return self.baseline is None and not self.unperturbed
