"""The loop of `Tuner.optimize`: a progress bar, and a file that keeps every finished trial."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from numbers import Integral
from typing import TYPE_CHECKING

from wp_controller.core.parameters import Value
from wp_controller.errors import BadInput
from wp_controller.tuning import tuner_file
from wp_controller.tuning.costs import Cost
from wp_controller.tuning.tuner_file import File
from wp_controller.tuning.tuner_setup import expect

if TYPE_CHECKING:
    from wp_controller.tuning.tuner import Tuner

Objective = Callable[[dict[str, Value]], Cost]
WORK_PER_SAVE = 5  # between two saves, trials run for at least this many times as long as one takes


def optimize(
    tuner: Tuner, function: Objective, trials: int, file: File | None, progress: bool
) -> None:
    """Run `trials` more trials. However that ends, `tuner` and `file` hold all that finished."""
    from tqdm.auto import tqdm  # it looks for a notebook, which takes a while

    expect("function", function, Callable, "callable")
    expect("progress", progress, bool, "True or False")
    if isinstance(trials, bool) or not isinstance(trials, Integral) or trials < 0:
        raise BadInput(f"trials: must be a whole number from 0 up, not {trials!r}")
    if tuner.setup.loop is not None:
        raise BadInput("loop: its trials carry a probe and need a recording, so use ask and tell")
    with ExitStack() as stack:
        checkpoint = None if file is None else Checkpoint(tuner, file)
        if checkpoint:
            stack.callback(checkpoint.save)
        # Ctrl-C only interrupts the main thread, so it never leaves the learner half updated.
        learning = stack.enter_context(ThreadPoolExecutor(1))
        bar = stack.enter_context(tqdm(total=trials, unit="trial", disable=not progress))
        best = BestCost(tuner)
        for _ in range(trials):
            trial = learning.submit(tuner.ask).result()
            cost = function(dict(trial.values))
            learning.submit(tuner.tell, trial, cost).result()
            if checkpoint:
                checkpoint.save_if_due()
            bar.set_postfix_str(best.update(), refresh=False)
            bar.update()


class Checkpoint:
    """Saves a tuner after each trial, or less often if saving would take most of the time."""

    def __init__(self, tuner: Tuner, file: File) -> None:
        self._tuner = tuner
        self._file = tuner_file.path_of(file).absolute()  # the function may change directory
        if self._file.exists():
            saved = tuner_file.read(file).get("history", [])
            if saved != tuner.records[: len(saved)]:
                raise BadInput(
                    f"{file}: holds trials that this tuner has not had. Go on from them with "
                    "Tuner.load, or name another file"
                )
        self.save()

    def save(self) -> None:
        began = time.monotonic()
        self._tuner.save(self._file)
        self._due = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - began)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()


class BestCost:
    """The best cost that any trial has had, for the bar."""

    def __init__(self, tuner: Tuner) -> None:
        self._records = tuner.records
        self._pick = min if tuner.setup.sign > 0 else max
        self._seen = 0
        self._costs: list[float] = []

    def update(self) -> str:
        """Take in the new records, and give the bar's text."""
        new = [r["cost"] for r in self._records[self._seen :] if r["cost"] is not None]
        self._seen = len(self._records)
        if not (costs := self._costs + new):
            return ""
        self._costs = [self._pick(costs)]
        return f"best trial {self._costs[0]:.4g}"
