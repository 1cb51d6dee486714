"""Infinite-horizon REINFORCE (Tedrake, 17.6), by the online rule of Baxter and Bartlett."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode, Rollout
from wp_controller.learners.command_noise import CommandNoise
from wp_controller.learners.gradient_learner import GradientSample
from wp_controller.learners.learner import Proposal


@dataclass(eq=False)
class OnlineReinforce(CommandNoise):
    """At every step, e ← β e + ∂ log π / ∂α and Δα = -η (cost - b) e.

    A trial is a segment of one unbroken run. Its steps are averaged into one estimate of the
    gradient of the cost per step, and the trace e carries over into the next segment.
    """

    CONTINUING = True
    SAVED = CommandNoise.SAVED | fields("trace")

    decay: float  # β

    def __post_init__(self) -> None:
        self.trace = np.zeros_like(self.descent.x)

    def gradient(self, rollout: Rollout) -> Array | None:
        traces = self.likelihood.scores(self.descent.x, rollout.states, rollout.actions)
        for row in traces:
            row += self.decay * self.trace
            self.trace = row
        sample = GradientSample(traces / len(traces), rollout.costs)
        return self.baseline.gradient(sample, lambda draws: 0.0)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        super().learn(proposal, episode)
        if episode.ending == "tripped":  # the plant is brought to rest, which breaks the run
            self.trace = np.zeros_like(self.trace)
