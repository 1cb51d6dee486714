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
    """Follows the motion from the time `began` (s), and integrates the error.

    Outputs are in N m, rad/s or rad, as the commands are.

    Args:
        saturation: The largest command, shape (joints,).
        load: What is added to each of the policy's outputs, shape (joints,).
        previous: The output to take over from without a bump, shape (joints,), if there is one.
    """

    def __init__(
        self, motion: Motion, began: float, saturation: Array, load: Array, previous: Array | None
    ) -> None:
        self.load = load
        self._motion = motion
        self._saturation = saturation
        self._previous = previous
        self._repeats = np.array_equal(motion.knots[0], motion.knots[-1])
        self._began = self._time = began
        self._integral = np.zeros_like(motion.start)
        self._jump: Array | None = None

    def step(
        self, sample: Sample, actor: Actor, reference: Array | None = None
    ) -> tuple[Drive, Array]:
        """The drive for this sample, and its output without exploration noise, shape (joints,).

        Args:
            reference: Replaces the motion's. Shape (3, joints), in rad, rad/s and rad/s².
        """
        elapsed = sample.time - self._began
        if reference is None:
            reference = self._motion.at(
                elapsed % self._motion.duration if self._repeats else elapsed
            )
        error, rate = reference[0] - sample.position, reference[1] - sample.velocity
        self._integral += error * (sample.time - self._time)
        self._time = sample.time
        state = error, self._integral, rate, *reference[1:], sample.position, sample.velocity
        mean, output = actor.act(np.concatenate([*state, [elapsed]]))
        if not np.isfinite(output).all():
            raise Stopped("the policy gave a command that is not finite")
        offset = self._offset(mean, elapsed)
        return Drive(reference, output + offset), mean + offset

    def _offset(self, mean: Array, elapsed: float) -> Array:
        """What is added to the policy's output: the load, and the fading step from before."""
        if elapsed >= FADE_TIME or self._previous is None:
            return self.load
        if self._jump is None:
            self._jump = self._previous - self.load - clip(mean, self._saturation)
        return self.load + self._jump * (1 - elapsed / FADE_TIME)
