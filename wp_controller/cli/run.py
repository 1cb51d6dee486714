"""A run from its first trial to its files, however it ends."""

from __future__ import annotations

import json
import shlex
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically
from wp_controller.schema.arguments import is_demo
from wp_controller.tuning import result as results
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Journal, Record
from wp_controller.tuning.loop import result_of, tune
from wp_controller.tuning.progress import Progress, say
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.run_values import STOPPED
from wp_controller.tuning.session import Session
from wp_controller.tuning.summary import summary
from wp_controller.tuning.validation import Verdict


def run_tuning(job: Job[Any], journal: Journal, rig: Rig) -> Record:
    """Tune, leave the plant safe, and only then write the result and the report."""
    progress = Progress()
    session = Session(job.settings, rig, journal, [progress.show])
    mark: Record = {"simulated": True} if is_demo(job.arguments.namespace) else {}
    if types := results.known_types(job.old, job.originals or {}):
        mark["types"] = types
    say(f"Journal in {journal.folder}")
    with closing(journal):
        try:
            with closing(progress), rig.engaged(journal.folder):
                result = tune(session, job.parameters, job.policy, job.old) | mark
                rig.finish(result["values"])
        except (Exception, KeyboardInterrupt) as error:
            reason = str(error) if isinstance(error, Stopped) else repr(error)
            verdict = Verdict(False, None, None, f"{STOPPED}, because {reason}")
            say(f"To go on: wp-controller resume {shlex.quote(str(journal.folder))}")
            with suppress(Stopped, BadInput, OSError):
                journal.append({"event": "stop", "reason": reason})
                write_files(
                    journal.folder, result_of(session, verdict, job.old, session.best or {}) | mark
                )
            raise
        journal.append({"event": "end", "result": result})
    conclude(journal.folder, result)
    return result


def conclude(folder: Path, result: Record) -> None:
    """Show the result of a run that has ended, and write its files."""
    say(f"\n{summary(result)}")
    say(f"Report in {write_files(folder, result)}")


def write_files(folder: Path, result: Record) -> Path:
    """Write result.json and the report. Returns the report's path."""
    from wp_controller.report import write_report  # matplotlib takes a while to import

    write_atomically(folder / results.NAME, f"{json.dumps(result, indent=2)}\n".encode())
    return write_report(folder)
