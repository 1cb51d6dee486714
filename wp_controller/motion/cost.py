"""The cost of a recording. It knows nothing of how the trial was run."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Terms
from wp_controller.motion import figures
from wp_controller.motion.limits import band_pass, per_joint
from wp_controller.motion.settings import CostSettings, LimitSettings

TRACKING_UNIT = 0.002  # rad RMS costs 1
ROUGHNESS_UNIT = 0.03  # this share of the shaking limit, RMS, costs 1
PEAK_UNIT = 0.005  # rad of peak error costs 1
OVERSHOOT_UNIT = 0.002  # rad costs 1
SETTLING_UNIT = 0.1  # s costs 1

Rates = dict[str, dict[str, Array]]  # group -> term -> its value at each tick


class JointCost:
    """Each joint's mean square tracking error, and its mean square shaking.

    Shaking is that of the command where commands are efforts with a limit, and otherwise that of
    the velocity error. Only the `scored` joints get terms. Peak error, overshoot and settling
    time are terms too, where they have a weight.
    """

    def __init__(
        self,
        joints: Sequence[str],
        weights: CostSettings,
        limits: LimitSettings,
        effort_commands: bool,
        scored: Collection[str],
    ) -> None:
        from scipy.signal import lfilter  # slow to import, and a running cost does without

        count = len(joints)
        self._lfilter = lfilter
        self._columns = {joint: j for j, joint in enumerate(joints) if joint in scored}
        self._tracking = per_joint(weights.tracking, count)
        self._roughness = per_joint(weights.roughness, count)
        self._weights = {
            name: per_joint(getattr(weights, name), count)
            for name in ("peak", "overshoot", "settling")
            if any(getattr(weights, name))
        }
        self._band = per_joint(weights.settling_band, count, figures.SETTLING_BAND)
        self._shake_limit = per_joint(limits.shake, count)  # rad/s
        self._chatter_limit = per_joint(limits.chatter, count) * per_joint(limits.effort, count)
        self._by_command = effort_commands & np.isfinite(self._chatter_limit)

    def __call__(self, recording: Recording) -> Terms:
        """Joint -> term -> cost."""
        return mean_terms(self.rates(recording), recording.time)

    def rates(self, recording: Recording) -> Rates:
        """Each term at each tick, before the mean is taken."""
        slip = (recording.reference_velocity - recording.velocity) / self._shake_limit
        shares = np.where(self._by_command, recording.command / self._chatter_limit, slip)
        period = float(np.median(np.diff(recording.time))) if len(shares) > 1 else 1.0
        shaking = self._lfilter(*band_pass(period), shares - shares[0], axis=0)
        tracking = self._tracking * (recording.error / TRACKING_UNIT) ** 2
        roughness = self._roughness * (shaking / ROUGHNESS_UNIT) ** 2
        rates = {"tracking": tracking, "roughness": roughness}
        for name, weight in self._weights.items():
            rates[name] = np.broadcast_to(weight * self._figure(name, recording), tracking.shape)
        return {
            joint: {name: rate[:, j] for name, rate in rates.items()}
            for joint, j in self._columns.items()
        }

    def _figure(self, name: str, recording: Recording) -> Array:
        """The cost of a figure of the whole trial, shape (joints,)."""
        if name == "peak":
            return (figures.peak_error(recording) / PEAK_UNIT) ** 2
        if name == "overshoot":
            return (figures.overshoot(recording) / OVERSHOOT_UNIT) ** 2
        return figures.settling_time(recording, self._band) / SETTLING_UNIT


def time_shares(time: Array) -> Array:
    """The share of the trial that ends at each tick after the first, shape (ticks - 1,)."""
    return np.diff(time) / (time[-1] - time[0] or 1.0)


def mean_terms(rates: Rates, time: Array) -> Terms:
    """The mean of each rate over `time`."""
    shares = time_shares(time)
    return {
        group: {name: float(rate[1:] @ shares) for name, rate in named.items()}
        for group, named in rates.items()
    }
