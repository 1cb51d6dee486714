"""Keeps the output of the trials that went wrong, in the run's folder."""

from __future__ import annotations

from pathlib import Path

from wp_controller.errors import Stopped
from wp_controller.rigs.command.program import Program

FOLDER = "output"
MOST_FILES = 100


def keep_output(run: Path, trial: int, program: Program) -> str:
    """Write what `program` printed to a file, and return that file's name within `run`.

    The oldest files are deleted, so that at most MOST_FILES stay.
    """
    name = f"{FOLDER}/trial-{trial:04}.log"
    streams = {"stdout": program.stdout, "stderr": program.stderr}
    text = "".join(f"--- {key} ---\n{tail.text().rstrip()}\n" for key, tail in streams.items())
    try:
        (run / FOLDER).mkdir(exist_ok=True)
        kept = sorted((run / FOLDER).glob("trial-*.log"), key=lambda p: (len(p.name), p.name))
        for old in kept[: 1 - MOST_FILES]:
            old.unlink()
        (run / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise Stopped(f"cannot write to {run}: {error.strerror}") from error
    return name
