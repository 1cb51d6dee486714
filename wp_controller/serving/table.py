"""Corrects a CSV. Only the cells of the correction's joints change."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.learners.correction import Correction
from wp_controller.motion.files.checks import SPARSE, check_path
from wp_controller.motion.files.samples import Samples, columns
from wp_controller.motion.files.table import find_header, read_csv, split_cells

PERIOD = 0.005  # s between the samples of the offset, where the rows are uneven or denser
STILL = 1e-4  # rad


def correct_table(correction: Correction, source: Path, target: Path) -> list[str]:
    """Write `source` to `target`, with the offset added. Returns what the user should know."""
    if target.exists() and source.exists() and target.samefile(source):
        raise BadInput(f"{target} is the input. Give --out another file")
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise BadInput(f"{target} is not a file, or its folder does not exist")
    samples = read_csv(source, correction.joints)
    check_path(samples)
    time, positions = samples.time - samples.time[0], samples.positions
    moves = np.abs(np.diff(positions, axis=0)).max(axis=1) > STILL
    for row in np.flatnonzero(moves & (np.diff(time) > SPARSE))[:1]:
        message = f"rows of a motion must be at most {SPARSE} s apart, to carry a correction"
        raise samples.error(row + 1, message)
    offset = _offset(correction, time, positions)
    text = "".join(_rewritten(source, samples, positions + offset))
    write_atomically(target, text.encode(errors="surrogateescape"))

    notes = [f"Wrote {target}. The largest offset is {np.abs(offset).max():.3g} rad."]
    if np.ptp(positions[time <= correction.lead], axis=0).max() > STILL:
        notes.append(
            f"The path moves within its first {correction.lead:.2f} s. Let it rest for that long, "
            "or its start gets only part of the correction."
        )
    return notes


def _offset(correction: Correction, time: Array, positions: Array) -> Array:
    """The offset in rad at each row, shape (rows, joints), for `time` in s from 0."""
    period = time[-1] / (len(time) - 1)
    if 0.001 <= period <= SPARSE and np.ptp(np.diff(time)) < 1e-3 * period:
        return correction.command(positions, period) - positions
    grid, period = np.linspace(0, time[-1], math.ceil(time[-1] / PERIOD) + 1, retstep=True)
    path = PchipInterpolator(time, positions)(grid)
    return PchipInterpolator(grid, correction.command(path, period) - path)(time)


def _rewritten(source: Path, samples: Samples, positions: Array) -> Iterator[str]:
    """The file's lines, with `positions` in place of those of `samples`."""
    with source.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        lines = list(file)
    plain = (line.lstrip("\ufeff").rstrip("\r\n") for line in lines)
    _, delimiter, names = find_header(enumerate(plain, 1), source)
    own = columns(names, samples.joints, str(source))
    rows = dict(zip(samples.lines.tolist(), positions, strict=True))
    cells_of = {k: split_cells(lines[k - 1].rstrip("\r\n"), delimiter) for k in rows}
    comma = any("," in cells[column] for cells in cells_of.values() for column in own)
    for number, line in enumerate(lines, 1):
        if number not in rows:
            yield line
            continue
        cells = cells_of[number]
        for column, value in zip(own, rows[number].tolist(), strict=True):
            cells[column] = repr(value).replace(".", "," if comma else ".")
        text = io.StringIO()
        ending = line[len(line.rstrip("\r\n")) :]
        csv.writer(text, delimiter=delimiter, lineterminator=ending).writerow(cells)
        yield text.getvalue()
