"""How a trial becomes a motion of the arm and a cost, whether the arm is real or simulated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode, Trial, Variant
from wp_controller.errors import Stopped, refuse
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.frequency_response.sampling import is_usable
from wp_controller.motion.path import Motion
from wp_controller.motion.route import Route
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.pid_loop import pid_loop, probe_motion
from wp_controller.rigs.trajectory_controller.scoring import LOST, Scorer
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.tuning.corrector import corrected
from wp_controller.tuning.job import Job
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.settings import CORRECTION, MEASURE


class MovingArm(Protocol):
    """An `Arm` that has been taken over, or something that passes work on to one."""

    @property
    def rehearsal(self) -> Recording | None:
        """The recording of the slow pass."""

    def try_values(
        self, values: FloatValues, command: Motion, probe: Motion | None
    ) -> tuple[Episode, float]:
        """See `Arm.try_values`."""


class ArmTrials(Rig):
    """The part of an arm's rig that needs no ROS. A subclass sets `arm` when it is engaged."""

    cost_format = 2
    arm: MovingArm

    def __init__(self, job: Job[ArmSettings], survey: Survey) -> None:
        assert job.originals is not None
        self.settings = settings = job.settings
        names = [p.name for p in job.parameters]
        self.margins = Margins(settings.margin, settings.phase_margin)
        self.needs_proof = not survey.gains.keys() & set(names)  # gains are seen to act
        self.identity = {
            "controller": settings.controller,
            "joints": list(settings.joints),
            "interface": survey.interface,
            "earlier": job.robot.get("earlier", []),
        }
        turns = survey.turns(settings.path())
        self.route = settings.route.shifted(turns)
        self.setup = survey.setup(settings, job.originals, names, turns)
        if settings.method == CORRECTION:
            self.blank_correction = survey.blank_correction(settings)

        moving = np.compress(self.route.path.extent().speed > 0, settings.joints).tolist()
        judged = [*moving, *(p.group for p in job.parameters if p.group)]
        self.scorer = Scorer(settings, survey.interface, judged)
        self._loop = None
        if survey.uses_gains and (settings.method == MEASURE or not self.needs_proof):
            path = self.route.varied(Variant()).path
            period = job.robot.get("period", 1 / survey.rate)
            self._loop = pid_loop(survey, settings, path, period, self.scorer.cost)

    @property
    def loop(self) -> PidLoop | None:
        loop, rehearsal = self._loop, self.arm.rehearsal
        usable = loop and rehearsal and is_usable(loop, rehearsal)
        return replace(loop, rehearsal=rehearsal) if loop and usable else loop

    def run(self, trial: Trial) -> Episode:
        route = self.route.varied(trial.variant)
        command = corrected(route, trial.correction) if trial.correction else route.path
        loop, probe = self._loop, None
        if loop and trial.probe is not None:
            probe = probe_motion(loop, trial.probe, self.settings.joints)
        episode, began = self.arm.try_values(trial.values, command, probe)
        if episode.ending != "completed" or not (recording := episode.recording):
            return episode
        if loop and not trial.variant.held_out and not is_usable(loop, recording):
            return replace(episode, ending="invalid", reason=LOST)
        if trial.correction:  # the controller's reference was the command, and not what is wanted
            position, velocity, _ = route.path.along(recording.time).transpose(1, 0, 2)
            recording = replace(recording, reference_position=position, reference_velocity=velocity)
        return self.score(replace(episode, recording=recording), route, began)

    def score(self, episode: Episode, route: Route, began: float) -> Episode:
        """A completed episode with its cost. Its motion `began` at that stamp, in s."""
        return self.scorer(episode, route, None)


def with_originals(
    job: Job[ArmSettings], survey: Survey, earlier: Sequence[FloatValues] = ()
) -> Job[ArmSettings]:
    """The job with what was found on the arm, which must be the same as before if it is resumed.

    A run starts from the live values, whatever the file says, unless it has `start_from`.
    `earlier` are the values that the arm had before each `apply`.
    """
    originals = survey.gains | {p.name: survey.parameters[p.name] for p in job.parameters}
    outline = job.settings.route.outline()
    if job.resumed:
        before = job.originals or {}
        changed = [name for name, value in originals.items() if before.get(name, value) != value]
        refuse([f"{name} has changed since this run began. Start a new run" for name in changed])
        refuse([f"{text}. Start a new run" for text in survey.differences(job.robot)])
        route = job.robot.get("route", outline)
        if len(route) != len(outline) or not np.allclose(route, outline, rtol=0, atol=1e-5):
            raise Stopped("a motion's file has changed since this run began. Start a new run")
        return replace(job, originals=originals)
    parameters = [
        p if job.settings.start_from else replace(p, start=originals[p.name])
        for p in job.parameters
    ]
    found = {"earlier": list(earlier), "route": outline, "period": 1 / survey.rate}
    return replace(job, parameters=parameters, originals=originals, robot=survey.identity() | found)
