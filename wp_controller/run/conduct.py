"""A run from its first trial to its files, however it ends."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically
from wp_controller.loop import result as results
from wp_controller.loop.journal import Journal, Record
from wp_controller.loop.rig import Rig
from wp_controller.loop.session import Session
from wp_controller.loop.summary import summary
from wp_controller.loop.tune import result_of, tune
from wp_controller.loop.validation import Verdict
from wp_controller.run.job import Job
from wp_controller.run.progress import Progress, say


def conduct(
    job: Job,
    journal: Journal,
    rig: Rig,
    watch: Callable[[Session, Record], None] | None = None,
) -> Record:
    """Tune, leave the plant safe, and only then write the result and the report."""
    progress = Progress()
    session = Session(job.settings, rig, journal, [progress.show, *filter(None, [watch])])
    say(f"Journal in {journal.folder}")
    with closing(journal):
        try:
            with closing(progress), rig.engaged():
                result = tune(session, job.parameters, job.policy, rig.gains, job.old)
                rig.finish(result["values"])
        except (Exception, KeyboardInterrupt) as error:
            reason = str(error) if isinstance(error, Stopped) else repr(error)
            verdict = Verdict(False, None, None, f"the run stopped, because {reason}")
            say(f"To go on: wp-controller resume {shlex.quote(str(journal.folder))}")
            with suppress(Stopped, BadInput, OSError):
                journal.append({"event": "stop", "reason": reason})
                write_files(
                    journal.folder, result_of(session, verdict, job.old, session.best or {})
                )
            raise
        journal.append({"event": "end", "result": result})
    conclude(journal.folder, result)
    return result


def conclude(folder: Path, result: Record) -> None:
    say(f"\n{summary(result)}")
    say(f"Report in {write_files(folder, result)}")


def write_files(folder: Path, result: Record) -> Path:
    from wp_controller.report import write_report  # matplotlib takes a while to import

    write_atomically(folder / results.NAME, f"{json.dumps(result, indent=2)}\n".encode())
    return write_report(folder)
