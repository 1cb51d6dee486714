"""Infinite-horizon REINFORCE (Tedrake, 17.6), by the online rule of Baxter and Bartlett."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode, Rollout
from wp_controller.learners.baselines import Baseline
from wp_controller.learners.command_noise import CommandNoise
from wp_controller.learners.gradient_descent import GradientDescent
from wp_controller.learners.gradient_learner import Sample
from wp_controller.learners.learner import Proposal
from wp_controller.learners.likelihood import Likelihood
from wp_controller.learners.recent_costs import RecentCosts


class OnlineReinforce(CommandNoise):
    """At every step, e ← β e + ∂ log π / ∂α and Δα = -η (cost - b) e.

    A trial is a segment of one unbroken run. Its steps are averaged into one estimate of the
    gradient of the cost per step, and the trace e carries over into the next segment.
    """

    CONTINUING = True
    SAVED = CommandNoise.SAVED | fields("baseline", "trace")

    def __init__(
        self,
        descent: GradientDescent,
        recent: RecentCosts,
        rng: np.random.Generator,
        likelihood: Likelihood,
        decay: float,
        baseline: Baseline,
    ) -> None:
        super().__init__(descent, recent, rng, likelihood)
        self._decay = decay
        self.baseline = baseline
        self.trace = np.zeros_like(descent.x)

    def gradient(self, rollout: Rollout) -> Array | None:
        traces = self._likelihood.scores(self.descent.x, rollout.states, rollout.actions)
        for row in traces:
            row += self._decay * self.trace
            self.trace = row
        sample = Sample(traces / len(traces), rollout.costs)
        return self.baseline.gradient(sample, lambda draws: 0.0)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        super().learn(proposal, episode)
        if episode.ending == "tripped":  # the plant is brought to rest, which breaks the run
            self.trace = np.zeros_like(self.trace)
