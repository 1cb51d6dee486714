"""The controller that drives the plant between trials, with gains that are known to work."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array, smoothing
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import PEAK, Motion
from wp_controller.motion.sample import Sample
from wp_controller.rigs.direct.interface import clip
from wp_controller.rigs.direct.settings import DirectSettings

BRAKE_TIME = 0.2  # s
SHORTEST_RETURN = 0.4  # s: a quicker move would itself count as shaking
LOAD_TIME = 0.05  # s over which outputs are averaged to find the load


class Hold:
    """A PID. Its integral is in the unit of the commands, and trials carry it along unchanged.

    Under velocity commands it feeds the reference velocity forward. Under position commands its
    output is 0, because the plant's own servo holds.
    """

    def __init__(self, settings: DirectSettings, largest_output: Array) -> None:
        self._settings = settings
        self._largest_output = largest_output
        self._p, self._i, self._d = map(settings.hold_gain, "pid")
        self._feedforward = float(settings.interface == "velocity")
        self._last_command: Array | None = None
        self.integral, self.load = np.zeros((2, len(settings.joints)))

    def take_over(self, load: Array) -> None:
        """Bumpless transfer: begin with the output `load`, shape (joints,)."""
        self.integral = self.load = load

    def output(self, reference: Array, sample: Sample, step: float) -> Array:
        """The output in N m, rad/s or rad, shape (joints,).

        Args:
            reference: Rows of position (rad) and velocity (rad/s), each of shape (joints,).
            step: The time to integrate over, in s.
        """
        error = reference[0] - sample.position
        self.integral = clip(self.integral + self._i * error * step, self._largest_output)
        feedback = self._p * error + self.integral + self._d * (reference[1] - sample.velocity)
        return feedback + self._feedforward * reference[1]

    def observe(self, output: Array, command: Array, step: float) -> None:
        """Note an output of the hold or of a policy, `step` s after the one before.

        `output` and the `command` that was sent for it have the shape (joints,).
        """
        self.load = self.load + smoothing(step, LOAD_TIME) * (
            clip(output, self._largest_output) - self.load
        )
        self._last_command = command

    def way_to(self, pose: Array, sample: Sample) -> Motion:
        """A motion that brakes and then goes to `pose`, in rad, shape (joints,).

        It starts so far from the plant that the command does not jump.
        """
        room = 0.5 * per_joint(self._settings.limits.tracking_error, len(pose))
        start = sample.position + clip(self._sag(sample), room)
        rest = start + sample.velocity * BRAKE_TIME / 2
        distance = np.abs(rest - pose).max()
        travel = max(PEAK * distance / self._settings.motion.return_speed, SHORTEST_RETURN)
        knots = np.zeros((3, 3, len(pose)))
        knots[:, 0], knots[0, 1] = (start, rest, pose), sample.velocity
        return Motion(np.array([0, BRAKE_TIME, BRAKE_TIME + travel]), knots)

    def _sag(self, sample: Sample) -> Array:
        """How far ahead of the plant the reference has to be to go on carrying the load, in rad."""
        if self._settings.interface == "effort":
            return (self.load - self.integral) / np.where(self._p > 0, self._p, np.inf)
        if self._settings.interface == "position" and self._last_command is not None:
            return self._last_command - sample.position
        return np.zeros_like(sample.position)
