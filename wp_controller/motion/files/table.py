"""CSV trajectories: a `time` column in s, and one column of positions for each joint."""

from __future__ import annotations

import csv
import io
import re
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.motion.files.checks import TOO_LONG, check_numbers
from wp_controller.motion.files.sampled_path import MAX_DURATION, SampledPath, columns, most_samples
from wp_controller.motion.files.text import line_in, opened

MAX_BYTES = 512 * 2**20
MAX_LINE = 100_000  # characters
MAX_LINES = 3_000_000  # blank ones and comments included
HEADER_WITHIN = 100  # lines
DELIMITERS = ",;\t| "
TIME = "time"
COMMENT = re.compile(r"\s*#(?![A-Z]|##)")  # but not a spreadsheet's #N/A, #DIV/0! or ###
OUR_UNIT = re.compile(r"\s*[(\[](s|sec|rad|m)[)\]]$")


def read_table(path: Path) -> tuple[list[str], Array, Array]:
    """A CSV as it is written, without smoothing.

    Returns:
        The joints' names, the time in s with the shape (rows,), and the positions with the shape
        (rows, joints). All numbers are finite, and time increases.
    """
    samples = read_csv(Path(path))
    check_numbers(samples)
    return list(samples.joints), samples.time, samples.positions


def write_csv(path: Path, joints: Sequence[str], time: Array, positions: Array) -> None:
    """Write or replace a CSV, with `time` (rows,) in s and `positions` (rows, joints) in rad.

    `read_table` gives back exactly the same numbers.
    """
    if np.shape(positions) != (len(time), len(joints)):
        raise ValueError(f"positions must have the shape {(len(time), len(joints))}")
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([TIME, *joints])
    rows = (",".join(map(repr, row.tolist())) + "\n" for row in np.column_stack([time, positions]))
    write_atomically(Path(path), map(str.encode, chain([header.getvalue()], rows)))


def read_csv(path: Path, joints: Sequence[str] | None = None) -> SampledPath:
    """The columns of `joints`, or of every joint. Other columns may hold anything."""
    place = partial(line_in, path)
    with opened(path, MAX_BYTES) as file:
        lines = _lines(file, path)
        header, delimiter, names = find_header(lines, path)
        if joints is None:
            joints = [name for name in names if name and name != TIME]
        wanted = columns(names, [TIME, *joints], place(header))
        width, most = len(names), most_samples(len(joints))
        values, numbers = array("d"), array("q")
        for line, text in lines:
            cells = split_cells(text, delimiter)
            if COMMENT.match(text) or not any(map(str.strip, cells)):
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise BadInput(f"{place(line)}: {len(cells)} cells, but the header has {width}")
            try:
                row = [float(cells[k]) for k in wanted]
            except ValueError:
                row = [_number(cells[k], names[k], place(line)) for k in wanted]
            values.extend(row)
            numbers.append(line)
            if row[0] - values[0] > MAX_DURATION:
                raise BadInput(f"{place(line)}: {TOO_LONG}")
            if len(numbers) > most:
                raise BadInput(f"{place(line)}: more than the limit of {most:,} rows")
    if not numbers:
        raise BadInput(f"{place(header)}: no rows follow the header")
    table = np.frombuffer(values).reshape(-1, len(wanted))
    return SampledPath(joints, table[:, 0], table[:, 1:], np.asarray(numbers), place)


def _lines(file: TextIO, path: Path) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
        if len(text) == MAX_LINE:
            raise BadInput(f"{line_in(path, line)} has {MAX_LINE:,} characters or more")
        if line > MAX_LINES:
            raise BadInput(f"{path}:{line}: more than the limit of {MAX_LINES:,} lines")
        yield line, text.replace("\0", "\ufffd")


def split_cells(text: str, delimiter: str) -> list[str]:
    """The cells of one line, without their quotes."""
    if '"' in text or delimiter == " ":
        return next(csv.reader([text.strip(" \n")], delimiter=delimiter, skipinitialspace=True))
    return text.split(delimiter)


def find_header(lines: Iterator[tuple[int, str]], path: Path) -> tuple[int, str, list[str]]:
    """The line, the delimiter and the names of the first row that has a `time` cell and another.

    numpy writes its header after a `#`. Spaces part the names only if `time` comes first,
    since a title may well hold the word "time".
    """
    for line, text in lines:
        for delimiter in DELIMITERS:
            cells = split_cells(text.lstrip("# "), delimiter)
            names = [OUR_UNIT.sub("", cell.strip().strip("'")) for cell in cells]
            while names and not names[-1]:
                names.pop()
            times = [name for name in names if name.lower() == TIME]
            if times and len(names) > 1 and (delimiter != " " or names[0] == TIME):
                return line, delimiter, [TIME if name in times else name for name in names]
        if line >= HEADER_WITHIN:
            break
    raise BadInput(
        f"{path}:1: found no header with a `time` column and a column for each joint, such as"
        " `time,shoulder,elbow`. The file must be UTF-8 text"
    )


def _number(cell: str, name: str, place: str) -> float:
    """A number as a spreadsheet may write it: with a decimal comma, or a typeset minus."""
    try:
        return float(cell.strip().strip("'").replace(",", ".").replace("−", "-"))
    except ValueError:
        raise BadInput(f"{place}: {name} is {cell.strip()[:40]!r}, which is not a number") from None
