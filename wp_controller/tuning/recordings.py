"""Each trial's recording in the run folder, as a CSV file that PlotJuggler opens."""

from __future__ import annotations

import csv
import io
from pathlib import Path

import numpy as np

from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically

SIGNALS = ("reference_position", "reference_velocity", "position", "velocity", "command", "effort")


def recording_path(folder: Path, trial_id: int) -> Path:
    return folder / "recordings" / f"trial-{trial_id:04}.csv"


def save_recording(path: Path, recording: Recording) -> None:
    """The columns are `time` in s, and SIGNAL/JOINT for each signal and for the error."""
    signals = {name: getattr(recording, name) for name in (*SIGNALS, "error")}
    signals = {name: values for name, values in signals.items() if values is not None}
    text = io.StringIO()
    names = [f"{signal}/{joint}" for signal in signals for joint in recording.joints]
    csv.writer(text, lineterminator="\n").writerow(["time", *names])
    table = np.column_stack([recording.time, *signals.values()])
    np.savetxt(text, table, "%.10g", ",")
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, text.getvalue().encode())


def load_recording(path: Path) -> Recording:
    """The inverse of `save_recording`."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            names = next(csv.reader(file))
            table = np.loadtxt(file, delimiter=",", ndmin=2)
        kinds = np.array([name.partition("/")[0] for name in names])
        signals = {signal: table[:, kinds == signal] for signal in SIGNALS if signal in kinds}
        joints = tuple(name.partition("/")[2] for name in names if name.startswith("position/"))
        return Recording(table[:, 0], **signals, joints=joints)
    except (OSError, ValueError, LookupError, TypeError, StopIteration) as error:
        raise BadInput(f"{path} is missing, or is not a recording: {error}") from None
