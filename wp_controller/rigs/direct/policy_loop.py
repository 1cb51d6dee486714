"""The control law of a trial: from samples to a policy's state, and from there to its output."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor
from wp_controller.rigs.direct.interface import Drive, clip

FADE_TIME = 0.2  # s over which the step from the output before to the policy's is faded out


class PolicyLoop:
    """Follows the tour from the time `began` (s), and integrates the error.

    Args:
        saturation: The largest command, shape (joints,).
        load: What is added to each of the policy's outputs, shape (joints,).
        previous: The output to take over from without a bump, shape (joints,), if there is one.
    """

    def __init__(
        self, tour: Motion, began: float, saturation: Array, load: Array, previous: Array | None
    ) -> None:
        self.load = load
        self._tour = tour
        self._saturation = saturation
        self._previous = previous
        self._loops = np.array_equal(tour.knots[0], tour.knots[-1])
        self._began = self._time = began
        self._integral = np.zeros_like(tour.start)
        self._jump: Array | None = None

    def step(
        self, sample: Sample, actor: Actor, reference: Array | None = None
    ) -> tuple[Drive, Array]:
        """The drive for this sample, and its output without exploration noise.

        `reference` replaces the tour's. Its rows are position, velocity and acceleration.
        """
        elapsed = sample.time - self._began
        if reference is None:
            reference = self._tour.at(elapsed % self._tour.duration if self._loops else elapsed)
        error, rate = reference[0] - sample.position, reference[1] - sample.velocity
        self._integral += error * (sample.time - self._time)
        self._time = sample.time
        state = error, self._integral, rate, *reference[1:], sample.position, sample.velocity
        mean, output = actor.act(np.concatenate([*state, [elapsed]]))
        if not np.isfinite(output).all():
            raise Stopped("the policy gave a command that is not finite")
        carried = self._carried(mean, elapsed)
        return Drive(reference, output + carried), mean + carried

    def _carried(self, mean: Array, elapsed: float) -> Array:
        if elapsed >= FADE_TIME or self._previous is None:
            return self.load
        if self._jump is None:
            self._jump = self._previous - self.load - clip(mean, self._saturation)
        return self.load + self._jump * (1 - elapsed / FADE_TIME)
