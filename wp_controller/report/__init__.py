"""report.html: what a run did, from its journal and its recordings."""

from __future__ import annotations

from pathlib import Path

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically
from wp_controller.report.history import History
from wp_controller.report.page import page


def write_report(folder: Path) -> Path:
    """Write the report of a run that has ended, has stopped or still goes on."""
    try:
        html = page(History(folder))
    except BadInput:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"the journal in {folder} has a damaged record: {error!r}") from error
    path = folder / "report.html"
    try:
        write_atomically(path, html.encode(errors="replace"))
    except OSError as error:
        raise Stopped(f"cannot write {path}: {error.strerror}") from error
    return path
