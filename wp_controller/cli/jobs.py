"""Makes a Job, from the command line or from a run's journal."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from wp_controller import schema
from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.learners import METHODS
from wp_controller.learners.options import Options
from wp_controller.rigs import AllSettings, own_settings, refuse_unused
from wp_controller.schema.arguments import RosArguments
from wp_controller.spelling import listing
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.loop import make_tuner, starting_at
from wp_controller.tuning.run_values import RunValues, read_values
from wp_controller.tuning.settings import MEASURE, RunSettings

# Journals of format 1 hold these, where their settings did not give them.
FORMER_DEFAULTS = {"margin": 1.2}


def load_job(arguments: RosArguments) -> Job[Any]:
    """The job of a new run, with its settings checked as a whole."""
    given = arguments.load(AllSettings, partial(_check, arguments))
    settings = own_settings(given).resolved(arguments).with_method()
    policy, parameters = settings.what_to_tune()
    if not settings.start_from:
        return Job(settings, arguments, parameters, policy)
    run = read_values(Path(settings.start_from))
    values = run.starts
    try:
        if not values.keys() & {p.name for p in parameters}:
            raise BadInput("that run tuned none of these parameters")
        for note in _notes(run, [p.name for p in parameters if p.name not in values]):
            print(f"start_from: {note}.", file=sys.stderr)
        return Job(settings, arguments, starting_at(parameters, values), policy)
    except BadInput as error:
        raise BadInput(f"start_from: {error}") from None


def job_of_run(folder: Path) -> Job[Any]:
    """The job that the run in `folder` began with."""
    header = next(read_journal(folder))
    try:
        settings = own_settings(schema.build(AllSettings, header["settings"]))
        arguments = RosArguments(**header["arguments"])
        parameters = [Parameter(**parameter) for parameter in header["parameters"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"the first line of {folder}'s journal is damaged: {error}") from None
    policy, _ = settings.what_to_tune()
    found = {key: header[key] for key in ("originals", "robot") if key in header}
    return Job(settings, arguments, parameters, policy, resumed=True, **found)


def plan(job: Job[Any]) -> list[str]:
    """What a run would do, in lines for the user."""
    what = f"{len(job.parameters)} parameters" if job.parameters else "a correction of the command"
    return [
        f"It tunes {what} in at most {job.settings.trials} trials.",
        f"The method is {job.settings.method}.",
        *job.settings.plan(),
    ]


def present_settings(job: Job[RunSettings]) -> RunSettings:
    """What the files that a run began with say now."""
    return own_settings(job.arguments.load(AllSettings)).resolved(job.arguments)


def refuse_changes(job: Job[RunSettings], budgets: Sequence[int] = ()) -> None:
    """Going on under the old settings would ignore, say, a limit that has been lowered.

    `trials` may be any of `budgets`.
    """
    arguments = job.arguments
    if not all(Path(path).exists() for path in arguments.files):
        return
    old = schema.flatten(job.settings)
    new = schema.flatten(present_settings(job))
    new["method"] = new["method"] or old["method"]  # a run keeps the default that it began with
    if new["trials"] in budgets:
        new["trials"] = old["trials"]
    for key, former in FORMER_DEFAULTS.items():
        if old.get(key) == former and new.get(key) == getattr(AllSettings, key):
            new[key] = former
    if changed := sorted(key for key in old | new if old.get(key) != new.get(key)):
        raise BadInput(
            f"{listing(changed)} changed in {listing(arguments.files)} since this run "
            "began. Add --as-begun to go on with its own settings, or start a new run"
        )


def _notes(run: RunValues, absent: Sequence[str]) -> Iterator[str]:
    """Each way in which the starting values are not simply an earlier run's validated result."""
    if not run.ended and run.learned:
        yield "that run has not ended, so these are its best values so far, and not validated"
    elif not run.ended:
        yield "that run stopped before it had learned anything, so these are its starting values"
    elif not run.improved:
        yield f"these are that run's starting values, not learned ones, as {run.reason}"
    if absent:
        yield f"that run has no value for {listing(absent)}, so the settings' start is used"


def _check(arguments: RosArguments, given: Any) -> None:
    refuse_unused(given)
    settings = own_settings(given).resolved(arguments)
    settings.check()
    settings = settings.with_method()
    settings.check()  # some settings contradict only the method that was picked
    if settings.method not in METHODS:
        if settings.method not in settings.OWN_METHODS:
            raise BadInput(f"method: the rig `{settings.rig}` does not have {settings.method}")
        if settings.method != MEASURE:
            Options(str(settings.method), asdict(settings.learning)).refuse_the_rest()
        return
    policy, parameters = settings.what_to_tune()
    if not parameters:
        raise BadInput("parameters: is missing; list `names`, each with start, lower and upper")
    if settings.explore:
        make_tuner(settings, parameters, policy)
