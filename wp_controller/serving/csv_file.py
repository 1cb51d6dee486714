"""Corrects a CSV. Only the cells of the correction's joints change."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterator
from itertools import chain, compress, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.learners.correction import Correction
from wp_controller.motion.files.checks import SPARSE, check_path
from wp_controller.motion.files.sampled_path import SampledPath, columns
from wp_controller.motion.files.table import find_header, read_csv, split_cells

PERIOD = 0.005  # s between the samples of the offset, where the rows are uneven or above 1 kHz
STILL = 1e-4  # rad


def correct_csv(correction: Correction, source: Path, target: Path) -> list[str]:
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
    lines = _rewritten(source, samples, positions + offset)
    write_atomically(target, (line.encode(errors="surrogateescape") for line in lines))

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
    from scipy.interpolate import PchipInterpolator  # slow to import

    grid, period = np.linspace(0, time[-1], math.ceil(time[-1] / PERIOD) + 1, retstep=True)
    path = PchipInterpolator(time, positions)(grid)
    return PchipInterpolator(grid, correction.command(path, period) - path)(time)


def _rewritten(source: Path, samples: SampledPath, positions: Array) -> Iterator[str]:
    """The file's lines, with `positions` in place of those of `samples`."""
    plain = (line.lstrip("\ufeff").rstrip("\r\n") for line in _lines(source))
    _, delimiter, names = find_header(enumerate(plain, 1), source)
    own = columns(names, samples.joints, str(source))
    is_row = np.bincount(samples.lines)[1:].astype(bool).tolist()
    decimal_comma = any(
        "," in "".join(itemgetter(*own)(split_cells(line.rstrip("\r\n"), delimiter)))
        for line in compress(_lines(source), is_row)
        if "," in line and (delimiter != "," or '"' in line)
    )
    rows = iter(positions)
    for line, changes in zip(_lines(source), chain(is_row, repeat(False)), strict=False):
        if not changes:
            yield line
            continue
        text = line.rstrip("\r\n")
        cells = split_cells(text, delimiter)
        for column, value in zip(own, next(rows).tolist(), strict=True):
            cells[column] = repr(value).replace(".", ",") if decimal_comma else repr(value)
        quoted = '"' in text or (decimal_comma and delimiter == ",")
        yield (_quoted(cells, delimiter) if quoted else delimiter.join(cells)) + line[len(text) :]


def _lines(source: Path) -> Iterator[str]:
    """Each line with its own ending, and with any bytes that are not UTF-8."""
    with source.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        yield from file


def _quoted(cells: list[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="").writerow(cells)
    return text.getvalue()
