"""What happened in one trial of the direct rig, and the Episode that follows from it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Episode, scored
from wp_controller.motion.cost import JointCost, mean_terms, time_shares
from wp_controller.motion.limits import Trip
from wp_controller.motion.recorder import Recorder
from wp_controller.motion.running_cost import RunningCost
from wp_controller.policies import Actor


@dataclass
class TrialLog:
    """The samples of one trial, before anything is scored."""

    recorder: Recorder
    actor: Actor  # it acted on every sample but the last
    strain: dict[str, float] = field(default_factory=dict)
    demands: list[Array] = field(default_factory=list)  # the commands without exploration noise
    load: Array = field(default_factory=lambda: np.zeros(0))  # added to each output
    end: float = 0.0  # s, the time of the last sample
    trip: Trip | None = None

    def episode(self, cost: JointCost | RunningCost) -> Episode:
        """Score the trial. Each term is a mean over it.

        Exploration noise does not count as roughness.
        """
        recording, trip = self.recorder.recording(), self.trip
        if isinstance(cost, RunningCost):
            rates = cost.during(recording.time)
        else:
            rates = cost.rates(replace(recording, command=np.array(self.demands)))
        if trip:
            episode = Episode("tripped", strain=self.strain, blamed=trip.joint, reason=str(trip))
        elif rates is None:
            episode = Episode("invalid", reason="running costs are missing or NaN")
        else:
            episode = scored(mean_terms(rates, recording.time), self.strain)
        if rates and len(recording.time) > 1:
            total = sum(rate[1:] for named in rates.values() for rate in named.values())
            costs = total * time_shares(recording.time)
            if np.isfinite(costs).all():
                episode = replace(episode, rollout=self.actor.rollout(costs))
        from_zero = replace(recording, time=recording.time - recording.time[0])
        return replace(episode, recording=from_zero, load=tuple(self.load.tolist()))
