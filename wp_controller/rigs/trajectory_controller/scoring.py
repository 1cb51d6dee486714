"""Turns the recording of an arm's trial into its cost, and into figures for each motion."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode, scored
from wp_controller.learners.correction import pure_delay
from wp_controller.motion.cost import JointCost, Rates, mean_terms
from wp_controller.motion.figures import (
    SETTLING_BAND,
    peak_error,
    rms_error,
    settles,
    settling_time,
)
from wp_controller.motion.limits import per_joint
from wp_controller.motion.route import Route
from wp_controller.rigs.trajectory_controller.settings import ArmSettings

MAX_GAP = 0.1  # s without a state, within a trial that is scored
LOST = "too much of controller_state was lost. Relieve the controller's computer, or its link"


class Scorer:
    """Scores the `judged` joints. `interface` is what the controller commands."""

    def __init__(self, settings: ArmSettings, interface: str, judged: Collection[str]) -> None:
        by_effort = interface == "effort"
        self.cost = JointCost(settings.joints, settings.cost, settings.limits, by_effort, judged)
        self._columns = np.isin(settings.joints, list(judged))
        self._band = per_joint(settings.cost.settling_band, len(settings.joints), SETTLING_BAND)

    def __call__(self, episode: Episode, route: Route, running: Rates | None) -> Episode:
        """A completed episode with its terms. They come from `running` costs, if those are used."""
        recording = episode.recording
        assert recording
        if np.diff([0, *recording.time, route.path.duration]).max() > MAX_GAP:
            return replace(episode, ending="invalid", reason=LOST)
        terms = mean_terms(running, recording.time) if running else self.cost(recording)
        motions = {}
        for start, leg in route:
            end = start + leg.motion.duration + leg.pause
            ticks = slice(*np.searchsorted(recording.time, [start, end]))
            if leg.judged and ticks.stop - ticks.start > 1:
                part = recording.during(ticks)
                own = mean_terms(_during(running, ticks), part.time) if running else self.cost(part)
                motions[leg.name] = {"cost": Episode("completed", own).cost, **self._figures(part)}
        return replace(scored(terms, episode.strain), recording=recording, motions=motions)

    def _figures(self, recording: Recording) -> dict[str, float]:
        """Errors in rad and the settling time in s, over all the judged joints."""
        times, period = np.linspace(
            recording.time[0], recording.time[-1], len(recording.time), retstep=True
        )
        path, measured = (
            recording.resampled(signal[:, self._columns], times)
            for signal in (recording.reference_position, recording.position)
        )
        undelayed = pure_delay(path, measured, float(period)).error
        rms = float(np.sqrt(np.mean(rms_error(recording)[self._columns] ** 2)))
        return {
            "rms": rms,
            "peak": float(peak_error(recording)[self._columns].max()),
            "settling": float(settling_time(recording, self._band)[self._columns].max()),
            "settled": float(settles(recording, np.where(self._columns, self._band, np.inf))),
            "rms_without_delay": min(float(np.sqrt(np.mean(undelayed**2))), rms),
        }


def _during(rates: Rates, ticks: slice) -> Rates:
    return {
        group: {name: rate[ticks] for name, rate in named.items()} for group, named in rates.items()
    }
