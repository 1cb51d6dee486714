"""Completes a job from the live nodes, before anything is changed."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wp_controller.errors import BadInput
from wp_controller.rigs.command.backups import Backups
from wp_controller.rigs.command.settings import CommandSettings
from wp_controller.tuning.job import Job
from wp_controller.tuning.run_values import read_values

if TYPE_CHECKING:
    from wp_controller.rigs.command.survey import ParameterSurvey

CommandJob = Job[CommandSettings]


def command_problems(settings: CommandSettings) -> list[str]:
    """Why the trial's program, or the stop's, cannot be run."""
    commands = {"command": settings.trial_command(), "stop.command": settings.stop_command()}
    return [f"{key}: {why}" for key, each in commands.items() if each and (why := each.problem())]


def with_live_values(job: CommandJob, survey: ParameterSurvey) -> tuple[CommandJob, list[str]]:
    """The job with its originals, starts and types, and what stands in the way of running it."""
    if problems := [*survey.problems(), *survey.leftovers()]:
        return job, problems
    live = survey.values
    if job.resumed:
        changed = [name for name, old in (job.originals or {}).items() if live[name] != old]
        return job, [
            f"{name} has changed since this run began. Use `restore --force`, or start a new run."
            for name in changed
        ]
    start_from = job.settings.start_from
    starts = read_values(Path(start_from)).starts if start_from else {}
    parameters = []
    for p in job.parameters:
        try:
            parameters.append(survey.typed(p, starts.get(p.name)) if p.name in live else p)
        except BadInput as error:
            problems.append(f"{error}.")
    robot = job.robot | {"earlier": Backups(live).earlier(live)}
    return replace(job, parameters=parameters, originals=live, robot=robot), problems
