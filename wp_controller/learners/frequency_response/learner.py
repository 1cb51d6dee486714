"""Probe, measure, design, and check the design by running it."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.parameters import Space
from wp_controller.core.recording import Recording
from wp_controller.core.snapshot import fields
from wp_controller.core.trial import Episode
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response import disturbance, probe, sampling, spectra
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.cost_model import CostModel, cost_weights
from wp_controller.learners.frequency_response.design import Design
from wp_controller.learners.frequency_response.loop import FEED_FORWARD, D, I, P, PidLoop
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.frequency_response.measurement import Measurement, measurement
from wp_controller.learners.frequency_response.model import ArmModel
from wp_controller.learners.frequency_response.requirement import Requirement
from wp_controller.learners.frequency_response.response import Plant, Response, estimate
from wp_controller.learners.frequency_response.tunables import Tunables
from wp_controller.learners.learner import Learner, Proposal

Saved = dict[str, Any]  # a dataclass's fields, as a snapshot can hold them


class FrequencyResponse(Learner):
    """Tunes PID gains on a frequency response that it measures in closed loop."""

    SAVED = fields(
        "rng", "next", "chosen", "bounds", "probing", "probe_scale", "trips", "settled",
        "runs", "spectra", "disturbances", "response", "weights",
    )  # fmt: skip

    def __init__(
        self, space: Space, rng: np.random.Generator, loop: PidLoop, margins: Margins
    ) -> None:
        if not isinstance(loop, PidLoop) or loop.cost is None:
            raise BadInput("loop must be a PidLoop with a cost")
        self._space = space
        self._loop = loop
        self._margins = margins
        self._tunables = Tunables(space, loop)
        self.rng = rng
        self.chosen = space.start.copy()
        self.next = self._calmer(space.start)
        self.bounds = np.array([space.lower, space.upper])  # trips narrow them
        self.probing = True
        self.probe_scale = 1.0
        self.trips = 0
        self.settled = False
        self.runs: list[Saved] = []  # the completed trials
        self.spectra: list[Saved] = []
        self.disturbances: list[Saved] = []
        self.response: Saved = {}
        self.weights = np.zeros(0)

    def propose(self) -> Proposal:
        if not self.probing:
            return Proposal(self.next)
        plant = self._plant() if self.response else None
        offsets = probe.multisine(self._loop, self._gains(self.next), plant, self.rng)
        return Proposal(self.next, probe=self.probe_scale * offsets)

    def learn(self, proposal: Proposal, episode: Episode) -> None:
        if episode.ending == "tripped":
            self._back_off(proposal.x, episode.blamed)
        else:
            recording = sampling.whole_trial(self._loop, episode.recording)
            self._take_in(proposal.x, episode.cost, recording)
            self._plan(proposal.x)

    def best(self) -> Array:
        return np.where(self._idle(), self._space.start, self.chosen)

    def no_effect(self) -> list[str]:
        return [self._space.names[k] for k in np.flatnonzero(self._idle())]

    def finished(self) -> bool:
        return self.settled or len(self.runs) + self.trips >= CONSTANTS.most_trials

    def measurement(self) -> Measurement | None:
        """The margins of `best`, once a probed trial has completed."""
        if not self.response:
            return None
        return measurement(self._plant(), self._gains(self.chosen), self._margins)

    def _idle(self) -> Mask:
        """A mask of the parameters that set only gains of joints that did not answer the probe."""
        if not self.response:
            return np.zeros(self.chosen.size, bool)
        return np.asarray(~self._tunables.sets[self._plant().measured].any(axis=(0, 1)))

    def _calmer(self, x: Array) -> Array:
        """For the first probe: less p and i where they outweigh d within the probe's band.

        Such a loop may ring, or be unstable and held only by the friction that a probe loosens.
        """
        gains, omega = self._gains(x), 2 * np.pi * CONSTANTS.lowest_frequency
        if self._loop.interface == "effort":
            gains[:, P] = np.clip(gains[:, D] * omega, gains[:, P] / 2, gains[:, P])
            gains[:, I] = np.minimum(gains[:, P] * omega / 4, gains[:, I])
        lowest = np.maximum(x - self._space.reach, self._space.lower)
        calmer = np.clip(self._tunables.coordinates(self._tunables.pick(gains)), lowest, x)
        return np.where(np.isclose(calmer, x), x, calmer)

    def _take_in(self, x: Array, cost: float, recording: Recording) -> None:
        """A probed trial shows the response. One without shows the disturbance, and the cost."""
        loop, gains, kept = self._loop, self._gains(x), slice(-CONSTANTS.memory, None)
        if not self.runs:
            self.weights = cost_weights(loop, recording)
        observed = any(not run["probed"] for run in self.runs)
        if self.probing:
            self.spectra = [*self.spectra, vars(spectra.analyse(loop, recording))][kept]
            self.response = asdict(estimate(loop, [spectra.Spectra(**s) for s in self.spectra]))
            if not observed:
                guess = disturbance.reconstructed(loop, recording, gains, self._plant())
                self.disturbances = [vars(guess)]
        else:
            earlier = self.disturbances if observed else []
            self.disturbances = [*earlier, vars(disturbance.observed(loop, recording, gains))][kept]
        self.runs.append({"x": x, "cost": cost, "probed": self.probing})

    def _plan(self, x: Array) -> None:
        plant = self._plant()
        disturbances = [disturbance.Disturbance(**one) for one in self.disturbances]
        model = CostModel(plant, disturbances, self.weights)
        requirement = Requirement(plant, self._margins)
        self.chosen, keeps_margins = self._choose(model, requirement)
        self.next = self._design(x, model, requirement)

        probes = [run["x"] for run in self.runs if run["probed"]]
        shaping = self._tunables.sets[:, [P, D]].any(axis=(0, 1))
        covered = any(np.all(abs(self.next - at)[shaping] <= CONSTANTS.near) for at in probes)
        self.probing = not covered and (len(probes) < 2 or not self.probing)
        self.probing |= not keeps_margins and len(probes) < 2  # one measurement may be wrong
        gain = 1 - model.cost(self._gains(self.next)) / model.cost(self._gains(self.chosen))
        safer = not keeps_margins and not requirement.failures(self._gains(self.next))
        checked = len(self.runs) - len(probes) >= 2
        self.settled = checked and gain < CONSTANTS.worthwhile and not safer

    def _choose(self, model: CostModel, requirement: Requirement) -> tuple[Array, bool]:
        """The best completed trial, and whether it keeps the margins.

        The model ranks them, since it averages over several trials, unless a cost was a surprise.
        A trial that keeps the margins only within their uncertainty has to be clearly cheaper.
        """
        predicted = np.array([model.cost(self._gains(run["x"])) for run in self.runs])
        ratios = np.array([0 if run["probed"] else run["cost"] for run in self.runs]) / predicted
        usual = np.min(ratios, where=ratios > 0, initial=np.inf)
        costs = predicted * np.maximum(ratios / usual / CONSTANTS.surprise, 1)
        options = []
        for k in np.argsort(costs):
            gains = self._gains(self.runs[k]["x"])
            uncertain = replace(requirement, deviations=0).failures(gains) > 0
            failures = uncertain and replace(requirement, deviations=-1).failures(gains)
            penalty = CONSTANTS.risk_penalty if uncertain else 1
            options.append((failures, costs[k] * penalty, k, uncertain))
            if not uncertain:
                break
        *_, k, uncertain = min(options)
        return self.runs[k]["x"], not uncertain

    def _design(self, x: Array, model: CostModel, requirement: Requirement) -> Array:
        """The next gains. They go beyond the space's reach only if they keep the margins."""
        tunables = self._tunables
        linear = tunables.sets[:, [I, FEED_FORWARD]].any(axis=(0, 1))
        measured = ~tunables.sets[~requirement.plant.measured].any(axis=(0, 1))
        for reach in (np.where(linear, np.inf, CONSTANTS.longest_step), self._space.reach):
            ends = np.clip(x + np.outer([-1, 1], np.where(measured, reach, 0)), *self.bounds)
            design = Design(tunables, model, requirement, np.array([*map(tunables.values, ends)]))
            found = tunables.coordinates(design.solve(tunables.values(np.clip(x, *ends)), self.rng))
            found = np.clip(found, *ends)
            near = np.all(abs(found - x) <= self._space.reach)
            if near or not requirement.failures(self._gains(found)):
                break
        return found

    def _back_off(self, x: Array, blamed: str | None) -> None:
        """Go halfway back. Unless the probe may be to blame, never go further than that again."""
        self.next = (x + self.chosen) / 2
        if self.runs and (self.trips or not self.probing):
            own = np.array([group == blamed for group in self._space.groups])
            suspects = own if own.any() and not self.trips else True
            sides = np.outer([-1, 1], x - self.chosen) > CONSTANTS.near / 10
            self.bounds = np.where(sides & suspects, self.next, self.bounds)
        if self.probing:
            self.probe_scale /= 2
        self.trips += 1
        self.settled = False

    def _plant(self) -> Plant:
        saved: Saved = self.response | {"model": ArmModel(**self.response["model"])}
        return Plant(self._loop, Response(**saved))

    def _gains(self, x: Array) -> Array:
        return self._tunables.gains(self._tunables.values(x))
