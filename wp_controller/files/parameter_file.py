"""ROS 2 parameter files: which node is given which value, and where that is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from wp_controller.files.yaml_file import MAX_DEPTH, YamlFile, line_of
from wp_controller.files.yaml_text import Unquoted

MARKER = "ros__parameters"
MAX_NAME = 1000  # characters
SUBSTITUTION = re.compile(r"\$\((?:[^()]|\([^()]*\))*\)")  # as launch fills in: $(var prefix)


@dataclass(frozen=True)
class Entry:
    """A dotted name, its key and what follows the key: a scalar, a list or a map."""

    name: str
    key: Node
    node: Node
    parent: Node  # the map that holds the key

    @property
    def line(self) -> int:
        """The line of the key, from 1."""
        return line_of(self.key)

    @property
    def is_section(self) -> bool:
        """Whether the key holds a map."""
        return isinstance(self.node, MappingNode)

    @property
    def is_empty(self) -> bool:
        """Whether nothing, or a null, follows the key."""
        return _text(self.node) is None


@dataclass
class Block:
    """One `ros__parameters` key, for the nodes that match `pattern`."""

    pattern: str
    line: int  # of the node's name
    root: Entry
    entries: list[Entry] = field(default_factory=list)  # in file order, sections included

    @property
    def node_name(self) -> str | None:
        """The name without its namespace, or None where a wildcard stands for it."""
        name = self.pattern.rpartition("/")[2]
        return None if name in ("*", "**") else name

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """Larger for a block that picks its node more narrowly."""
        named = sum(token not in ("", "*", "**") for token in self.pattern.split("/"))
        exact = self.pattern.startswith("/") and "*" not in self.pattern
        return self.node_name is not None, exact, named

    def matches(self, node: str) -> bool:
        """Whether the block applies to the node of this full name.

        `*` stands for one level of a name, and `**` for any number. A bare name matches in
        any namespace.
        """
        pattern = self.pattern if "/" in self.pattern else f"**/{self.pattern}"
        levels = node.strip("/").split("/")
        reached = {0}  # how many levels the tokens so far can cover
        for token in filter(None, pattern.split("/")):
            if token == "**" or SUBSTITUTION.fullmatch(token):
                reached = set(range(min(reached, default=len(levels) + 1), len(levels) + 1))
            else:
                fits = (k for k, level in enumerate(levels) if token == "*" or fills(token, level))
                reached = {k + 1 for k in fits if k in reached}
        return len(levels) in reached


def fills(written: str, name: str) -> bool:
    """Whether `written` is `name`, or can become it when launch fills in its substitutions."""
    if "$(" not in written:
        return written == name
    parts = filter(None, re.split("(\0)\0*", SUBSTITUTION.sub("\0", written)))
    pattern = "".join("[^.]*" if part == "\0" else re.escape(part) for part in parts)
    return re.fullmatch(pattern, name) is not None


class ParameterFile(YamlFile):
    """A parameter file. It has `blocks` in file order, and `strays`: values outside any block."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        super().__init__(path, data)
        self.blocks: list[Block] = []
        self.strays: list[Entry] = []
        for document in self.documents:
            if isinstance(document, MappingNode):
                self._find_blocks(document, "", line_of(document), 0)
            elif document.value:
                raise self.error(line_of(document), f"expected a node's name, then {MARKER}")

    def value(self, entry: Entry) -> Any:
        """Text, a list of texts, or None where nothing is written."""
        if not isinstance(entry.node, SequenceNode):
            return _text(entry.node)
        if not all(isinstance(item, ScalarNode) for item in entry.node.value):
            raise self.error(entry.line, f"{entry.name}: a list cannot hold lists or maps")
        return [_text(item) for item in entry.node.value]

    def _find_blocks(self, mapping: Node, pattern: str, line: int, depth: int) -> None:
        for key, node in self._pairs(mapping, depth):
            if key.value.lower() == MARKER and pattern:
                block = Block(pattern, line, Entry("", key, node, mapping))
                if isinstance(node, MappingNode):
                    block.entries.extend(self._entries(node, "", depth + 1))
                elif _text(node) is not None:
                    raise self.error(line_of(key), f"{MARKER} must hold `name: value` pairs")
                self.blocks.append(block)
                continue
            name = self._name(pattern and f"{pattern.rstrip('/')}/", key).replace("//", "/")
            if isinstance(node, MappingNode):
                self._find_blocks(node, name, line_of(key), depth + 1)
            else:
                self.strays.append(Entry(name, key, node, mapping))

    def _entries(self, mapping: Node, prefix: str, depth: int) -> Iterator[Entry]:
        for key, node in self._pairs(mapping, depth):
            entry = Entry(self._name(prefix, key), key, node, mapping)
            yield entry
            if entry.is_section:
                yield from self._entries(node, f"{entry.name}.", depth + 1)

    def _name(self, prefix: str, key: Node) -> str:
        if len(prefix) + len(key.value) > MAX_NAME:
            raise self.error(line_of(key), f"a name is longer than the limit of {MAX_NAME}")
        return prefix + key.value

    def _pairs(self, mapping: Node, depth: int) -> list[tuple[Node, Node]]:
        """A map's keys and values, repeated ones too, after those that `<<` merges in."""
        if depth > MAX_DEPTH:  # through aliases
            raise self.error(line_of(mapping), f"nested deeper than the limit of {MAX_DEPTH}")
        own = []
        merged: dict[str, tuple[Node, Node]] = {}
        for key, node in mapping.value:
            if not isinstance(key, ScalarNode):
                raise self.error(line_of(key), "a key must be a name, not a list or a map")
            if key.value != "<<":
                own.append((key, node))
                continue
            for source in reversed(node.value if isinstance(node, SequenceNode) else [node]):
                if not isinstance(source, MappingNode):
                    raise self.error(line_of(key), "<< takes a map, or a list of maps")
                merged |= {pair[0].value: pair for pair in self._pairs(source, depth + 1)}
        for key, _ in own if merged else ():
            merged.pop(key.value, None)
        return [*merged.values(), *own]


def _text(node: Node) -> Any:
    plain = isinstance(node, ScalarNode) and not node.style
    if plain and node.value in ("", "~", "null", "Null", "NULL"):
        return None
    return Unquoted(node.value) if plain else node.value
