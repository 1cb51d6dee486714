"""What the report keeps of a journal: little enough per trial that any run fits in memory."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.schema.arguments import is_demo
from wp_controller.tuning.journal import Record, read_journal
from wp_controller.tuning.recordings import load_recording, recording_path

MAX_PATHS = 48
NEAR = 0.02  # of the way between the bounds


class Outcome(NamedTuple):
    id: int
    phase: str
    ending: str
    cost: float  # NaN unless the trial completed
    reason: str


class History:
    def __init__(self, folder: Path) -> None:
        records = read_journal(folder)
        header = next(records)
        self.name = folder.resolve().name
        self.simulated = is_demo(header.get("arguments", {}).get("namespace", ""))
        self._format = header["format"]
        self.settings: Record = header["settings"]
        self.parameters = [Parameter(**fields) for fields in header["parameters"]]
        originals = header.get("originals") or {}  # a live controller's, which a result must beat
        self.old = {p.name: originals.get(p.name, p.start) for p in self.parameters}
        self.free = [p for p in self.parameters if p.lower < p.upper]
        self.followed = self.free[:MAX_PATHS]
        self.trials: list[Outcome] = []
        self.seconds = 0.0
        self.tried: list[list[float]] = []  # per learning trial, for the followed parameters
        self.best: list[list[float]] = []
        self.learned: dict[str, float] = {}
        self._folder = folder
        self._latest: dict[str, Record] = {}  # the last completed trial of each phase
        self.interruptions: list[tuple[int, str]] = []  # trials so far, and what happened
        self.result: Record | None = None
        self.stopped: str | None = None  # why, unless the run went on afterwards
        for record in records:
            self._add(record)

    def errors(self, phase: str) -> dict[str, Array]:
        """Each joint's tracking error in rad, in the last completed trial of `phase`."""
        record = self._latest.get(phase, {})
        if "errors" in record:  # format 1 has them in the journal, thinned
            return {joint: np.array(trace) for joint, trace in record["errors"].items()}
        if not record or not (path := recording_path(self._folder, record["id"])).exists():
            return {}
        recording = load_recording(path)
        return dict(zip(recording.joints, recording.error.T, strict=True))

    def with_ending(self, ending: str) -> list[Outcome]:
        return [trial for trial in self.trials if trial.ending == ending]

    def bound_reached(self, parameter: Parameter) -> str:
        """Which bound the learned value of `parameter` is at, in words, if any."""
        if parameter.name not in self.learned or parameter.lower == parameter.upper:
            return ""
        value = self.learned[parameter.name]
        place = share(parameter, value)
        if place < NEAR or place > 1 - NEAR:
            return "at its lower bound" if place < NEAR else "at its upper bound"
        if self.settings.get("rig") == "ros2_control":  # see margin.with_headroom
            with_margin = share(parameter, value * self.settings["margin"])
            if abs(with_margin - 1) < NEAR:
                return "at its upper bound, less the margin"
        return ""

    def _add(self, record: Record) -> None:
        if record["event"] == "trial":
            self._add_trial(record)
        elif record["event"] == "end":
            self.result = record["result"]
            self.learned = record["result"]["learned"]
        elif record["event"] == "stop":
            self.stopped = record["reason"]
            self.interruptions.append((len(self.trials), f"Stopped: {record['reason']}"))
        elif record["event"] == "resume":
            self.stopped = None
            upgraded = record.get("format", 1) > self._format
            self._format = record.get("format", 1)
            note = " under a later release. An arm's costs are on another scale from here on"
            self.interruptions.append((len(self.trials), "Resumed" + note * upgraded))

    def _add_trial(self, record: Record) -> None:
        phase, cost = record["phase"], math.nan if record["cost"] is None else float(record["cost"])
        reason = record.get("reason", "")
        self.trials.append(Outcome(int(record["id"]), phase, record["ending"], cost, reason))
        self.seconds += record.get("seconds", 0.0)
        if record["ending"] == "completed":
            self._latest[phase] = record
        if "best" in record:
            self.learned = record["best"]
            self.tried.append([record["values"][p.name] for p in self.followed])
            self.best.append([record["best"][p.name] for p in self.followed])


def share(parameter: Parameter, values: ArrayLike) -> Array:
    """0 at the lower bound and 1 at the upper, on a log scale if both are positive."""
    scale = np.log if parameter.lower > 0 else np.asarray
    lower, upper = scale(parameter.lower), scale(parameter.upper)
    return (scale(values) - lower) / (upper - lower)
