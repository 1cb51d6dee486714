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
MAX_BYTES = 2 << 30  # 30 joints at 1 kHz for 10 minutes take about 1.6 GiB
BLOCK = 1000  # rows that are formatted at once


def recording_path(folder: Path, trial_id: int) -> Path:
    """Where the run in `folder` keeps the recording of a trial."""
    return folder / "recordings" / f"trial-{trial_id:04}.csv"


def save_recording(path: Path, recording: Recording) -> None:
    """The columns are `time` in s, and SIGNAL/JOINT for each signal and for the error."""
    signals = {name: getattr(recording, name) for name in (*SIGNALS, "error")}
    signals = {name: values for name, values in signals.items() if values is not None}
    names = [f"{signal}/{joint}" for signal in signals for joint in recording.joints]
    head = io.StringIO()
    csv.writer(head, lineterminator="\n").writerow(["time", *names])
    data = io.BytesIO()
    data.write(head.getvalue().encode())
    columns = [recording.time, *signals.values()]
    for start in range(0, len(recording.time), BLOCK):
        table = np.column_stack([column[start : start + BLOCK] for column in columns])
        row = b",".join([b"%.10g"] * table.shape[1]) + b"\n"
        data.write(row * len(table) % tuple(table.ravel().tolist()))
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, data.getvalue())


def load_recording(path: Path) -> Recording:
    """The inverse of `save_recording`, for a file of at most MAX_BYTES."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path}: the recording is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        with path.open(encoding="utf-8", newline="") as file:
            names = next(csv.reader(file))
            table = np.loadtxt(file, delimiter=",", ndmin=2)
        kinds = np.array([name.partition("/")[0] for name in names])
        signals = {signal: table[:, kinds == signal] for signal in SIGNALS if signal in kinds}
        joints = tuple(name.partition("/")[2] for name in names if name.startswith("position/"))
        return Recording(table[:, 0], **signals, joints=joints)
    except (OSError, ValueError, LookupError, TypeError, StopIteration, csv.Error) as error:
        raise BadInput(f"{path} is missing, or is not a recording: {error}") from None
