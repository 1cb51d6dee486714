"""Each trial's recording in the run folder, as a CSV file that PlotJuggler opens."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wp_controller.core.arrays import Array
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
    time, joints, signals = load_signals(path, SIGNALS)
    return Recording(time, **signals, joints=joints)


def load_signals(
    path: Path, wanted: Sequence[str]
) -> tuple[Array, tuple[str, ...], dict[str, Array]]:
    """The time in s, the joints, and some of SIGNALS or "error", each (ticks, joints).

    Only their columns are parsed. The effort is left out if it was not recorded.
    """
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path}: the recording is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        with path.open(encoding="utf-8", newline="") as file:
            names = next(csv.reader(file))
            joints = tuple(name.partition("/")[2] for name in names if name.startswith("position/"))
            kinds = {name.partition("/")[0] for name in names}
            present = [signal for signal in wanted if signal != "effort" or signal in kinds]
            places = {name: place for place, name in enumerate(names)}
            columns = [places[f"{signal}/{joint}"] for signal in present for joint in joints]
            # With the last column, a row that was cut short is noticed.
            table = np.loadtxt(file, delimiter=",", ndmin=2, usecols=[0, *columns, len(names) - 1])
        if not (joints and table.size):
            raise ValueError("it has no positions")
    except (OSError, ValueError, LookupError, StopIteration, csv.Error) as error:
        raise BadInput(f"{path} is missing, or is not a recording: {error}") from None
    signals = table[:, 1:-1].reshape(len(table), len(present), len(joints)).swapaxes(0, 1)
    return table[:, 0], joints, dict(zip(present, signals, strict=True))
