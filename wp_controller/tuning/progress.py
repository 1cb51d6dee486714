"""What the terminal shows during a run: a bar, or plain lines if it is not a terminal."""

from __future__ import annotations

import sys
from contextlib import suppress
from shutil import get_terminal_size

from tqdm import tqdm

from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import Session

BAR = "{n}/{total} |{bar}| {desc}"


def say(text: str) -> None:
    """Print a line above the bar. A terminal that has gone away must not break a stop."""
    with suppress(OSError):
        tqdm.write(text, file=sys.stdout)
        sys.stdout.flush()


class Progress:
    """Shows each trial's outcome, and an estimate of the time that is left."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._seconds = 0.0  # that the trials shown so far took
        self._timed = 0  # their number

    def show(self, session: Session, record: Record) -> None:
        """Report the trial that `session` has just journalled as `record`."""
        self._seconds += record["seconds"]
        self._timed += 1
        done, total = session.counts.total(), session.budget
        left = tqdm.format_interval(session.left * self._seconds / self._timed)
        outcome = record["ending"] if record["cost"] is None else f"cost {record['cost']:.4g}"
        if record.get("probed") and record["cost"] is not None:
            outcome = "probed"  # its cost is mostly the probe's
        state = f"{record['phase']}, {outcome}, trips {session.tripped}, at most {left} left"
        if not sys.stdout.isatty():
            reason = f" ({record['reason']})" if record["reason"] else ""
            say(f"trial {done}/{total}: {state}{reason}")
            return
        if record["reason"]:
            say(f"trial {done} {record['ending']}: {record['reason']}")
        if self._bar is None:
            width = get_terminal_size().columns or 80  # tqdm hides on a terminal that says 0
            self._bar = tqdm(total=total, file=sys.stdout, bar_format=BAR, ncols=width, nrows=24)
        self._bar.set_description_str(state, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """End the bar, if there is one."""
        if self._bar is not None:
            self._bar.close()
