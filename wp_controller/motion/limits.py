"""The limits that are checked on every sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import LimitSettings

NOISE_TIME = 0.004  # s: anything faster is sensor noise
MOTION_TIME = 0.025  # s: anything slower is motion, not shaking
RMS_TIME = 0.08  # s
NEAR = 0.8  # of a limit
LIMITS = ("tracking_error", "velocity", "effort", "shake", "chatter")


def per_joint(values: Sequence[float], count: int, default: float = math.inf) -> Array:
    """A setting that holds one number, one for each joint, or none."""
    return np.full(count, values or default, float)


@dataclass(frozen=True)
class Trip:
    joint: str
    limit: str
    value: float
    allowed: float

    def __str__(self) -> str:
        return (
            f"{self.joint} passed limits.{self.limit} ({self.value:.3g}, over {self.allowed:.3g})"
        )


class Monitor:
    """Watches one stretch of motion.

    Shaking is what is left of the velocity error, and of the effort, after a band-pass from about
    10 to 40 Hz. The filters run on the samples' own times, so the limits mean the same at any rate.
    """

    def __init__(self, limits: LimitSettings, joints: Sequence[str]) -> None:
        n, self._joints = len(joints), joints
        self._allowed = np.array([per_joint(getattr(limits, name), n) for name in LIMITS])
        self._scale = 1 / self._allowed
        self._scale[4] /= self._allowed[2]
        self._lower = per_joint(limits.lower, n, -math.inf)
        self._upper = per_joint(limits.upper, n)
        self._time: float | None = None
        self._signals = np.zeros((5, n))
        self._smooth, self._slow, self._slower, self._power = np.zeros((4, 2, n))
        self._peak = np.zeros((5, n))
        self.shaking = np.zeros((2, n))  # velocity and effort, as shares of their limits

    @property
    def strain(self) -> Array:
        """Each joint's peak share of its nearest limit so far.

        The motion itself uses much of the velocity and the effort, whatever the gains. That
        would hide the onset of shaking from the learner, so those two count only when NEAR.
        """
        peak = self._peak.copy()
        peak[1:3] *= peak[1:3] > NEAR
        return np.minimum(peak.max(axis=0), 1.0)

    def check(
        self, sample: Sample, reference: Array, demand: Array | None = None, noisy: bool = False
    ) -> Trip | None:
        """`demand` is the command without exploration noise; `noisy` says that some is added."""
        signals = self._signals
        effort = sample.effort if demand is None else demand
        signals[0] = reference[0] - sample.position
        signals[1] = sample.velocity
        signals[2] = signals[4] = 0.0 if effort is None else effort
        signals[3] = 0.0 if noisy else reference[1] - sample.velocity
        shares = signals * self._scale
        self._filter(sample.time, shares[3:])
        np.abs(shares, out=shares)
        np.sqrt(self._power, out=shares[3:])
        if demand is not None and sample.effort is not None:
            np.maximum(shares[2], np.abs(sample.effort) * self._scale[2], out=shares[2])
        np.maximum(self._peak, shares, out=self._peak)
        if shares.max() > 1:
            k, j = divmod(int(shares.argmax()), len(self._joints))
            allowed = self._allowed[k, j]
            return Trip(self._joints[j], LIMITS[k], shares[k, j] * allowed, allowed)
        return self._position_trip(sample.position)

    def _filter(self, time: float, signals: Array) -> None:
        if self._time is None:
            self._time, self._smooth[:], self._slow[:] = time, signals, signals
        step, self._time = time - self._time, time
        forget = -math.expm1(-step / MOTION_TIME)
        self._smooth += -math.expm1(-step / NOISE_TIME) * (signals - self._smooth)
        fast = self._smooth - self._slow
        self._slow += forget * fast
        self.shaking = fast - self._slower
        self._slower += forget * self.shaking
        self._power += -math.expm1(-step / RMS_TIME) * (self.shaking**2 - self._power)

    def _position_trip(self, position: Array) -> Trip | None:
        beyond = np.maximum(self._lower - position, position - self._upper)
        j = int(beyond.argmax())
        if beyond[j] <= 0:
            return None
        name, bound = (
            ("upper", self._upper) if position[j] > self._upper[j] else ("lower", self._lower)
        )
        return Trip(self._joints[j], name, position[j], bound[j])
