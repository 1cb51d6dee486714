"""The cost of a recording. It knows nothing of how the trial was run."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from importlib import import_module

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Terms
from wp_controller.motion import terms
from wp_controller.motion.limits import per_joint
from wp_controller.motion.settings import CostSettings, LimitSettings

TRACKING_UNIT = 0.002  # rad of RMS error that cost 1. This sets the scale of all costs

Rates = dict[str, dict[str, Array]]  # group -> term -> its value at each tick, shape (ticks,)


@dataclass(frozen=True)
class CostContext:
    """What a term of the cost may need to know besides the recording."""

    joints: int  # how many columns the recording has
    settings: CostSettings
    limits: LimitSettings
    effort_commands: bool  # whether the recording's commands are efforts


class JointCost:
    """The weighted terms of each joint's cost. Only the `scored` joints get terms.

    The terms are the files in `motion/terms`. One is left out if its weight is 0 both by default
    and in `weights`.
    """

    def __init__(
        self,
        joints: Sequence[str],
        weights: CostSettings,
        limits: LimitSettings,
        effort_commands: bool,
        scored: Collection[str],
    ) -> None:
        self._context = CostContext(len(joints), weights, limits, effort_commands)
        self._columns = {joint: j for j, joint in enumerate(joints) if joint in scored}
        self._terms = {}
        for field in fields(weights):
            given = getattr(weights, field.name)
            if "weight" in field.metadata and (field.metadata["weight"] or any(given)):
                term = import_module(f"{terms.__name__}.{field.name}")
                self._terms[field.name] = per_joint(given, len(joints), 0.0), term.cost

    def __call__(self, recording: Recording) -> Terms:
        """The cost of a recording, by joint and then by term."""
        return mean_terms(self.rates(recording), recording.time)

    def rates(self, recording: Recording) -> Rates:
        """Each term at each tick, before the mean is taken."""
        rates = {
            name: np.broadcast_to(weight * cost(recording, self._context), recording.position.shape)
            for name, (weight, cost) in self._terms.items()
        }
        return {
            joint: {name: rate[:, j] for name, rate in rates.items()}
            for joint, j in self._columns.items()
        }


def time_shares(time: Array) -> Array:
    """The share of the trial that ends at each tick after the first, shape (ticks - 1,)."""
    return np.diff(time) / (time[-1] - time[0] or 1.0)


def mean_terms(rates: Rates, time: Array) -> Terms:
    """The mean of each rate over `time`, which is in s and has the shape (ticks,)."""
    shares = time_shares(time)
    return {
        group: {name: float(rate[1:] @ shares) for name, rate in named.items()}
        for group, named in rates.items()
    }
