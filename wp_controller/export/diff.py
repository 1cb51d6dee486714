"""Shows edits as a unified diff. difflib would search for them, in time that grows as a square."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from wp_controller.export.yaml_edit import Edit, apply

CONTEXT = 3  # unchanged lines on each side of a change


def unified_diff(name: str, text: str, edits: Iterable[Edit]) -> Iterator[str]:
    """The diff's lines, for the file `name` that holds `text`. No edit may span two lines."""
    rows: list[str] = []
    for _, run in groupby(_marked(text, edits), lambda row: row[0] == " "):
        rows += sorted(run, key=lambda row: row[0] == "+")
    hunks: list[list[int]] = []  # the first row of each, and the row after its last
    for k in (k for k, row in enumerate(rows) if row[0] != " "):
        if not hunks or k - CONTEXT > hunks[-1][1]:
            hunks.append([max(k - CONTEXT, 0), 0])
        hunks[-1][1] = min(k + 1 + CONTEXT, len(rows))
    if hunks:
        yield from (f"--- {name}", f"+++ {name}")
    old, new = ([0, *accumulate(row[0] != other for row in rows)] for other in "+-")
    for first, end in hunks:
        yield f"@@ -{_span(old[first], old[end])} +{_span(new[first], new[end])} @@"
        yield from rows[first:end]


def _marked(text: str, edits: Iterable[Edit]) -> Iterator[str]:
    """Every old and new line, after a space if it stays, a - if it goes, or a + if it is new."""
    lines = text.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, lines[:-1]))]
    by_line = defaultdict(list)
    for start, end, written in edits:
        k = bisect_right(starts, start) - 1
        by_line[k].append(Edit(start - starts[k], end - starts[k], written))
    for k, line in enumerate(lines):
        (old,), new = line.splitlines(), apply(line, by_line.get(k, ())).splitlines()
        kept = new.index(old) if old in new else None
        if kept is None:
            yield f"-{old}"
        yield from (f"{' ' if n == kept else '+'}{each}" for n, each in enumerate(new))


def _span(before: int, last: int) -> str:
    return f"{last}" if last - before == 1 else f"{before + 1},{last - before}"
