"""How many trials a resumed run gets: as many as before, or more."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wp_controller import schema
from wp_controller.cli.jobs import present_settings
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Record, read_journal
from wp_controller.tuning.session import CLOSING
from wp_controller.tuning.settings import CORRECTION, MEASURE, RunSettings
from wp_controller.tuning.validation import pairs


@dataclass
class Standing:
    """How far a run has got."""

    budgets: list[int]  # each `trials` that it has had
    done: int = 0  # trials
    closing: bool = False  # learning is over
    result: Record | None = None  # if it has ended

    @classmethod
    def of(cls, folder: Path) -> Standing:
        """Read the journal in `folder`."""
        standing = cls([])
        for record in read_journal(folder):
            standing.result = record["result"] if record["event"] == "end" else None
            if record["event"] == "trial":
                standing.done += 1
                standing.closing |= record["phase"] in CLOSING
            elif record["event"] == "start":
                standing.budgets.append(record["settings"].get("trials", RunSettings.trials))
            elif record["event"] == "resume" and "trials" in record:
                standing.budgets.append(record["trials"])
                standing.closing &= not record["afresh"]
        return standing


def trials_in_file(job: Job[Any]) -> int:
    """The `trials` of the settings file as it is now, or 0 if it cannot be read."""
    with suppress(BadInput):
        return present_settings(job).trials
    return 0


def extension(settings: RunSettings, standing: Standing, trials: int) -> Record:
    """What the journal's `resume` record says of a run that gets `trials` in all."""
    schema.rules(RunSettings)["trials"].read("--trials", int, trials)
    if trials < settings.trials:
        raise BadInput(f"--trials: this run has {settings.trials}, and that can only be raised")
    if trials == settings.trials:
        return {}
    if settings.method in (CORRECTION, MEASURE):
        if standing.result:
            raise BadInput(f"trials: `{settings.method}` has no use for more. Start a new run")
        return {"trials": trials, "afresh": False}
    least = trials
    while standing.closing and least - standing.done < 2 * pairs(least):
        least += 1
    if least > trials:
        raise BadInput(
            f"trials: {standing.done} have run, and validating afresh needs {least} in all or more"
        )
    return {"trials": trials, "afresh": standing.closing}


def keep_result(folder: Path, result: Record) -> Path:
    """Set the result of an ended run aside, as going on will replace result.json."""
    path = folder / f"result-{result['trials']}.json"
    write_atomically(path, f"{json.dumps(result, indent=2)}\n".encode())
    return path
