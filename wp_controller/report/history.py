"""What the report keeps of a journal: little enough per trial that any run fits in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter, Value
from wp_controller.schema.arguments import is_demo
from wp_controller.tuning.journal import Record
from wp_controller.tuning.recordings import load_signals, recording_path

MAX_PANELS = 48  # small plots in one section
NEAR = 0.02  # a value within this share of its range from a bound counts as at that bound


class TrialOutcome(NamedTuple):
    """How one trial ended."""

    id: int
    phase: str
    ending: str
    cost: float  # NaN unless the trial completed
    reason: str


class Trace(NamedTuple):
    """A joint's error in one trial."""

    time: Array  # shape (ticks,)
    error: Array  # rad, shape (ticks,)
    unit: str  # of `time`


class History:
    """A run, as far as its journal's `records` go. A Tuner's trials have no `folder`."""

    def __init__(self, name: str, records: Iterator[Record], folder: Path | None = None) -> None:
        header = next(records)
        self.name = name
        self.simulated = is_demo(header.get("arguments", {}).get("namespace", ""))
        self._format = header["format"]
        self.settings: Record = header["settings"]
        self.quantity = "score" if self.settings.get("direction") == "maximize" else "cost"
        self.parameters = [Parameter(**fields) for fields in header["parameters"]]
        originals = header.get("originals") or {}  # a live controller's, which a result must beat
        self.old = {p.name: originals.get(p.name, p.start) for p in self.parameters}
        self.free = [p for p in self.parameters if p.lower < p.upper]
        self.followed = self.free[:MAX_PANELS]
        self.trials: list[TrialOutcome] = []
        self.seconds = 0.0
        self.learning_ids: list[int] = []
        self.tried: list[list[float]] = []  # per learning trial, for the followed parameters
        self.best: list[list[float]] = []
        self.learned: dict[str, Value] = {}
        self.folder = folder
        self._latest: dict[str, Record] = {}  # the last completed trial of each phase
        self.interruptions: list[tuple[int, str]] = []  # trials so far, and what happened
        self.result: Record | None = None
        self.response: Record | None = None  # the measured margins and Bode plots
        self.stopped: str | None = None  # why, unless the run went on afterwards
        for record in records:
            self._add(record)

    def recording(self, phase: str) -> Path | None:
        """The file with the recording of the last completed trial of `phase`, if it has one."""
        record = self._latest.get(phase)
        if not record or not self.folder:
            return None
        path = recording_path(self.folder, record["id"])
        return path if path.exists() else None

    def errors(self, phase: str) -> dict[str, Trace]:
        """Each joint's tracking error, in the last completed trial of `phase`."""
        if path := self.recording(phase):
            time, joints, signals = load_signals(path, ["error"])
            traces = zip(joints, signals["error"].T, strict=True)
            return {joint: Trace(time, error, "s") for joint, error in traces}
        thinned = self._latest.get(phase, {}).get("errors", {})  # format 1 has no recordings
        return {
            joint: Trace(np.linspace(0, 100, len(error)), np.array(error), "% of the motion")
            for joint, error in thinned.items()
        }

    def with_ending(self, ending: str) -> list[TrialOutcome]:
        """The trials that ended in this way, in order."""
        return [trial for trial in self.trials if trial.ending == ending]

    def bound_reached(self, parameter: Parameter) -> str:
        """Which bound the learned value of `parameter` is at, in words, if any."""
        if parameter.name not in self.learned or parameter.lower == parameter.upper:
            return ""
        if parameter.choices:
            return ""
        place = share(parameter, self.learned[parameter.name])
        if place < NEAR or place > 1 - NEAR:
            return "at its lower bound" if place < NEAR else "at its upper bound"
        return ""

    def _add(self, record: Record) -> None:
        if record["event"] == "trial":
            self._add_trial(record)
        elif record["event"] == "end":
            self.result = record["result"]
            self.learned = record["result"]["learned"]
        elif record["event"] == "margins":
            self.response = record
        elif record["event"] == "stop":
            self.stopped = record["reason"]
            self.interruptions.append((len(self.trials), f"Stopped: {record['reason']}"))
        elif record["event"] == "resume":
            self.stopped = None
            upgraded = record.get("format", 1) > self._format
            self._format = record.get("format", 1)
            note = " under a later release. An arm's costs are on another scale from here on"
            more = f" with {record['trials']} trials in all" if "trials" in record else ""
            self.interruptions.append((len(self.trials), "Resumed" + more + note * upgraded))
            if more:
                self.settings["trials"] = record["trials"]
                self.result = None
            if record.get("afresh"):
                self._latest.clear()
                self.response = None

    def _add_trial(self, record: Record) -> None:
        phase, cost = record["phase"], math.nan if record["cost"] is None else float(record["cost"])
        reason = record.get("reason", "")
        shown = "probe" if record.get("probed") else phase
        self.trials.append(TrialOutcome(int(record["id"]), shown, record["ending"], cost, reason))
        self.seconds += record.get("seconds", 0.0)
        if record["ending"] == "completed":
            self._latest[phase] = record
        if "best" in record:
            self.learned = record["best"]
            self.learning_ids.append(record["id"])
            self.tried.append([p.number(record["values"][p.name]) for p in self.followed])
            self.best.append([p.number(record["best"][p.name]) for p in self.followed])


def share(parameter: Parameter, values: ArrayLike) -> Array:
    """0 at the lower bound and 1 at the upper, on a log scale if both are positive."""
    scale = np.log if parameter.lower > 0 else np.asarray
    lower, upper = scale(parameter.lower), scale(parameter.upper)
    return (scale(values) - lower) / (upper - lower)
