"""The limits that are checked on every sample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, smoothing
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import LimitSettings

NOISE_TIME = 0.004  # s: anything faster is sensor noise
MOTION_TIME = 0.025  # s: anything slower is motion, not shaking
RMS_TIME = 0.08  # s
NEAR = 0.8  # the share of the limit on velocity or effort from which it counts as strain
LIMITS = ("tracking_error", "velocity", "effort", "shake", "chatter")
TRACKING, VELOCITY, EFFORT, SHAKE, CHATTER = range(len(LIMITS))


def per_joint(values: Sequence[float], count: int, default: float = math.inf) -> Array:
    """A setting as an array of shape (count,). It holds one number, one for each joint, or none."""
    return np.full(count, values or default, float)


@dataclass(frozen=True)
class Trip:
    """A limit that a joint has exceeded."""

    joint: str
    limit: str
    value: float
    allowed: float

    @property
    def is_shaking(self) -> bool:
        """Whether the limit is `shake` or `chatter`."""
        return self.limit in LIMITS[SHAKE:]

    def __str__(self) -> str:
        figures = f"{self.value:.3g}, beyond {self.allowed:.3g}"
        return f"{self.joint} exceeded limits.{self.limit} ({figures})"


def band_pass(period: float) -> tuple[Array, Array]:
    """The Monitor's filter for shaking as (numerator, denominator), at a `period` in s."""
    poles = _poles(period)
    return (1 - poles[0]) * np.array([1.0, -2.0, 1.0]), np.asarray(np.poly(poles), float)


def band_passed(signals: Array, period: float) -> Array:
    """`signals`, shape (ticks, joints) and `period` s apart, through `band_pass` from rest.

    This equals scipy.signal.lfilter, which would add most of a second to the start of a run.
    """
    poles = _poles(period)
    filtered = (1 - poles[0]) * np.diff(np.pad(signals, [(2, 0), (0, 0)]), 2, axis=0)
    for pole in poles:  # y[k] = x[k] + pole * y[k - 1], summed over twice as many ticks each pass
        shift = 1
        while shift < len(filtered) and pole**shift > np.finfo(float).eps:
            filtered[shift:] += pole**shift * filtered[:-shift]
            shift *= 2
    return filtered


def _poles(period: float) -> list[float]:
    """Those of one low-pass and two high-pass filters."""
    return [1 - smoothing(period, time) for time in (NOISE_TIME, MOTION_TIME, MOTION_TIME)]


class Monitor:
    """Checks the limits over one stretch of motion.

    Shaking is what is left of the velocity error, and of the effort, after a band-pass from about
    10 to 40 Hz. The filters run on the samples' own times, so the limits mean the same at any rate.
    """

    def __init__(self, limits: LimitSettings, joints: Sequence[str]) -> None:
        count = len(joints)
        self._joints = joints
        self._allowed = np.array([per_joint(getattr(limits, name), count) for name in LIMITS])
        self._scale = 1 / self._allowed
        self._scale[CHATTER] /= self._allowed[EFFORT]  # its limit is a share of the effort's
        self._lower = per_joint(limits.lower, count, -math.inf)
        self._upper = per_joint(limits.upper, count)
        self._time: float | None = None
        self._signals = np.zeros((len(LIMITS), count))
        self._peak = np.zeros((len(LIMITS), count))
        self._smooth, self._slow, self._slower, self._power = np.zeros((4, 2, count))

    def take_strain(self) -> dict[str, float]:
        """Each joint's peak share of its nearest limit since this was last asked.

        The motion itself uses much of the velocity and the effort, whatever the gains. That
        would hide the onset of shaking from the learner, so those two count only when NEAR.
        """
        peak, self._peak = self._peak, np.zeros_like(self._peak)
        peak[[VELOCITY, EFFORT]] *= peak[[VELOCITY, EFFORT]] > NEAR
        return dict(zip(self._joints, np.minimum(peak.max(axis=0), 1.0).tolist(), strict=True))

    def check(
        self, sample: Sample, reference: Array, demand: Array | None = None, noisy: bool = False
    ) -> Trip | None:
        """The limit that this sample exceeds, if any.

        Args:
            reference: The position in rad and the velocity in rad/s, shape (2, joints).
            demand: The commanded effort without exploration noise, in N m, shape (joints,).
                None unless commands are efforts.
            noisy: Whether exploration noise is added to the commands.
        """
        signals = self._signals
        effort = sample.effort if demand is None else demand
        signals[TRACKING] = reference[0] - sample.position
        signals[VELOCITY] = sample.velocity
        signals[EFFORT] = signals[CHATTER] = 0.0 if effort is None else effort
        signals[SHAKE] = 0.0 if noisy else reference[1] - sample.velocity
        shares = signals * self._scale
        self._filter(sample.time, shares[SHAKE:])
        np.abs(shares, out=shares)
        np.sqrt(self._power, out=shares[SHAKE:])
        if demand is not None and sample.effort is not None:
            measured = np.abs(sample.effort) * self._scale[EFFORT]
            np.maximum(shares[EFFORT], measured, out=shares[EFFORT])
        np.maximum(self._peak, shares, out=self._peak)
        if shares.max() > 1:
            k, j = divmod(int(shares.argmax()), len(self._joints))
            allowed = self._allowed[k, j]
            return Trip(self._joints[j], LIMITS[k], shares[k, j] * allowed, allowed)
        return self._position_trip(sample.position)

    def _filter(self, time: float, signals: Array) -> None:
        """One low-pass and two high-pass filters, then a running mean square."""
        if self._time is None:
            self._time = time
            self._smooth[:] = self._slow[:] = signals
        step = time - self._time
        self._time = time
        forget = smoothing(step, MOTION_TIME)
        self._smooth += smoothing(step, NOISE_TIME) * (signals - self._smooth)
        fast = self._smooth - self._slow
        self._slow += forget * fast
        shaking = fast - self._slower
        self._slower += forget * shaking
        self._power += smoothing(step, RMS_TIME) * (shaking**2 - self._power)

    def _position_trip(self, position: Array) -> Trip | None:
        beyond = np.maximum(self._lower - position, position - self._upper)
        j = int(beyond.argmax())
        if beyond[j] <= 0:
            return None
        name, bound = (
            ("upper", self._upper) if position[j] > self._upper[j] else ("lower", self._lower)
        )
        return Trip(self._joints[j], name, position[j], bound[j])
