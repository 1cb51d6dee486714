"""What happened in one trial, sample by sample, before anything is scored."""

from __future__ import annotations

from dataclasses import dataclass, field

from wp_controller.core.arrays import Array
from wp_controller.motion.limits import Trip
from wp_controller.policies import Actor


@dataclass
class Recording:
    strain: Array  # per joint
    times: list[float] = field(default_factory=list)  # s, on the plant's clock
    errors: list[Array] = field(default_factory=list)  # rad
    shaking: list[Array] = field(default_factory=list)  # see Monitor.shaking
    trip: Trip | None = None
    actor: Actor | None = None  # it acted on every sample but the last

    def add(self, time: float, error: Array, shaking: Array) -> None:
        self.times.append(time)
        self.errors.append(error)
        self.shaking.append(shaking)
