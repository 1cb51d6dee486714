"""report.html: what a run did, from its journal and its recordings, or what a Tuner did."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically
from wp_controller.report.history import History
from wp_controller.report.page import page
from wp_controller.tuning.journal import FORMAT, Record, read_journal
from wp_controller.tuning.tuner import Tuner
from wp_controller.tuning.tuner_file import File, path_of
from wp_controller.tuning.tuner_setup import expect


def write_report(folder: Path) -> Path:
    """Write the report of a run that has ended, has stopped or still goes on."""
    try:
        html = page(History(folder.resolve().name, read_journal(folder), folder))
    except BadInput:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"the journal in {folder} has a damaged record: {error!r}") from error
    return _write(folder / "report.html", html, Stopped)


def save_report(tuner: Tuner, file: File) -> Path:
    """Write the report of a tuner's trials so far, as one HTML file."""
    expect("tuner", tuner, Tuner, "a Tuner")
    path = path_of(file)
    return _write(path, page(History(path.stem, _as_journal(tuner))), BadInput)


def _as_journal(tuner: Tuner) -> Iterator[Record]:
    settings = tuner.setup.arguments()
    parameters = settings.pop("parameters")
    yield {"event": "start", "format": FORMAT, "settings": settings, "parameters": parameters}
    for record in tuner.records:
        yield {"event": "trial", "phase": "learn", **record}


def _write(path: Path, html: str, failure: type[Exception]) -> Path:
    try:
        write_atomically(path, html.encode(errors="replace"))
    except OSError as error:
        raise failure(f"cannot write {path}: {error.strerror}") from error
    return path
