"""Keeps a run's result away from a plant that is not the run's, unless the user insists."""

from __future__ import annotations

from collections.abc import Iterable

from wp_controller.errors import Stopped
from wp_controller.tuning.progress import say


def refuse_mismatches(mismatches: Iterable[str], force: bool) -> None:
    """Raise Stopped with each way in which the plant differs. With `force`, only show them."""
    lines = "".join(f"\n  {text}" for text in mismatches)
    if lines and not force:
        raise Stopped(
            f"this does not look like the robot of that run, so nothing was changed:{lines}\n"
            "Add --force if it is, as after a change of tool."
        )
    if lines:
        say(f"Going ahead, although:{lines}")
