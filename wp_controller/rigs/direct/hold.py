"""The controller that drives the plant between trials, with gains that are known to work."""

from __future__ import annotations

import math

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import PEAK, Motion
from wp_controller.motion.sample import Sample
from wp_controller.rigs.direct.settings import DirectSettings

BRAKE_TIME = 0.2  # s
LOAD_TIME = 0.05  # s over which commands are averaged to find the load


class Hold:
    """A PID. Its integral is a torque, which trials carry along unchanged."""

    def __init__(self, settings: DirectSettings, most: Array) -> None:
        self._settings, self._most = settings, most
        self._p, self._i, self._d = (_gain(settings, name) for name in "pid")
        self.integral, self.load = np.zeros((2, len(most)))

    def command(self, reference: Array, sample: Sample, step: float) -> Array:
        """`step` is the time to integrate over, in s."""
        error = reference[0] - sample.position
        self.integral = clip(self.integral + self._i * error * step, self._most)
        return self._p * error + self.integral + self._d * (reference[1] - sample.velocity)

    def observe(self, command: Array, step: float) -> None:
        """Take note of every command that is sent, whoever gave it."""
        self.load += -math.expm1(-step / LOAD_TIME) * (command - self.load)

    def way_to(self, pose: Array, sample: Sample) -> Motion:
        """Brake, then go. It starts as far from the plant as `p` needs to carry the load."""
        room = 0.5 * per_joint(self._settings.limits.tracking_error, len(pose))
        sag = (self.load - self.integral) / np.where(self._p > 0, self._p, np.inf)
        start = sample.position + clip(sag, room)
        rest = start + sample.velocity * BRAKE_TIME / 2
        travel = max(PEAK * np.abs(rest - pose).max() / self._settings.motion.return_speed, 0.1)
        knots = np.zeros((3, 3, len(pose)))
        knots[:, 0], knots[0, 1] = (start, rest, pose), sample.velocity
        return Motion(np.array([0, BRAKE_TIME, BRAKE_TIME + travel]), knots)


def clip(values: Array, size: Array) -> Array:
    """Into ±size. np.clip takes several times as long."""
    return np.minimum(np.maximum(values, -size), size)


def _gain(settings: DirectSettings, name: str) -> Array:
    starts = {p.name: p.start for p in settings.parameters}
    own = [starts.get(f"{joint}.{name}", 0.0) for joint in settings.joints]
    return per_joint(getattr(settings.hold, name) or own, len(own))
