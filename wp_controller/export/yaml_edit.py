"""Changes to the text of a parameter file that leave every other character where it is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from yaml import CollectionNode, MappingNode, Node, ScalarNode

from wp_controller.files import yaml_text
from wp_controller.files.parameter_file import Entry

REST_OF_LINE = re.compile(r"[^\r\n]*")


class Edit(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


def apply(text: str, edits: Iterable[Edit]) -> str:
    """The text after the edits. Insertions at one place keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        if edit.start >= done:  # or else an alias has led to the same scalar again
            pieces += [text[done : edit.start], edit.text]
            done = edit.end
    return "".join(pieces) + text[done:]


def replace(scalar: Node, written: str) -> Edit:
    """Write over a one-line scalar and its quotes, keeping any anchor before it."""
    end = scalar.end_mark.index
    start = end - len(scalar.value) - (2 if getattr(scalar, "style", None) else 0)
    return Edit(start, end, written if start < end else f" {written}")


def insert_after(text: str, entry: Entry, tree: Mapping[str, Any]) -> Edit:
    """Add keys to the map that holds `entry`, in that map's style."""
    end = max(entry.key.end_mark.index, _end(entry.node))
    if _is_flow(entry.parent):
        return Edit(end, end, f", {yaml_text.inline(tree)[1:-1]}")
    column = entry.key.start_mark.column
    inner = entry.node.value if entry.is_section and not _is_flow(entry.node) else []
    step = inner[0][0].start_mark.column - column if inner else 2
    one_line = entry.is_section and _is_flow(entry.node)
    return _lines_after(text, end, yaml_text.block(tree, column, step, 0 if one_line else 99))


def insert_into(text: str, section: Entry, tree: Mapping[str, Any]) -> Edit:
    """Add keys at the end of a map, or below a key that has nothing after it."""
    node = section.node
    if section.is_section and node.value:
        key, value = node.value[-1]
        return insert_after(text, Entry("", key, value, node), tree)
    if section.is_section:
        return Edit(node.end_mark.index - 1, node.end_mark.index - 1, yaml_text.inline(tree)[1:-1])
    if node.value or _is_flow(section.parent):
        return replace(node, yaml_text.inline(tree))
    lines = yaml_text.block(tree, section.key.start_mark.column + 2, flow_from=99)
    return _lines_after(text, node.end_mark.index, lines)


def _is_flow(node: Node) -> bool:
    return isinstance(node, CollectionNode) and bool(node.flow_style)


def _end(node: Node) -> int:
    """Where the content ends. The mark of a block lies beyond the comments that follow it."""
    if isinstance(node, ScalarNode) or _is_flow(node):
        return node.end_mark.index
    return max(map(_end, node.value[-1] if isinstance(node, MappingNode) else node.value[-1:]))


def _lines_after(text: str, index: int, lines: list[str]) -> Edit:
    found = re.search(r"\r\n?|\n", text)
    newline = found[0] if found else "\n"
    if text[index - 1] in "\r\n":  # a `|` scalar has taken its line break with it
        return Edit(index, index, "".join(line + newline for line in lines))
    end = next(REST_OF_LINE.finditer(text, index)).end()
    return Edit(end, end, "".join(newline + line for line in lines))
