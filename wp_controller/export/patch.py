"""A set of changes to a parameter file, which is read back to prove that it does only that."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from yaml import Node, ScalarNode, SequenceNode

from wp_controller.core.parameters import Value
from wp_controller.errors import BadInput
from wp_controller.export import yaml_edit
from wp_controller.export.number import INTEGER, text_of
from wp_controller.export.placement import Addition, Place
from wp_controller.files import yaml_text
from wp_controller.files.parameter_file import ParameterFile

QUOTABLE = re.compile(r"[\w ./:+-]*")  # text that needs no escapes in either kind of quotes
Key = tuple[int, str, int | None]  # a block's number, a name in it, and a position in its list


class Patch:
    """Values to replace and keys to add. `edits` turns them into changes of the file's text."""

    def __init__(self, file: ParameterFile) -> None:
        self._file = file
        self._numbers = {id(block): number for number, block in enumerate(file.blocks)}
        self._expected = _content(file)
        self._claims: dict[Key, tuple[str, Value]] = {}
        self._scalars: dict[Key, Node] = {}
        self._lists: dict[tuple[int, str], Node] = {}
        self._additions: dict[tuple[int, bool], list[tuple[Addition, Value]]] = defaultdict(list)

    def set(self, name: str, place: Place, index: int | None, value: Value) -> None:
        """Change a value, or item `index` of a list."""
        entry, number = place.entry, self._numbers[id(place.block)]
        scalar = entry.node if index is None else entry.node.value[index]
        if index is not None and isinstance(value, float):
            self._lists[number, entry.name] = entry.node
        self._claim(name, (number, entry.name, index), value, entry.line)
        self._scalars[number, entry.name, index] = scalar

    def add(self, name: str, addition: Addition, value: Value) -> None:
        """Add a key that the file lacks."""
        block, entry = addition.place
        self._claim(name, (self._numbers[id(block)], addition.name, None), value, entry.line)
        self._additions[id(entry), addition.beside].append((addition, value))

    def edits(self) -> list[yaml_edit.Edit]:
        """All that was set and added, as changes of the text."""
        file = self._file
        self._make_lists_double()
        edits = [yaml_edit.replace(n, self._spelt(key)) for key, n in self._scalars.items()]
        for group in sorted(self._additions.values(), key=lambda group: _depth(group[0][0]))[::-1]:
            first, values = group[0][0], {addition.key: value for addition, value in group}
            if first.beside:
                edits.append(yaml_edit.insert_after(file.text, first.place.entry, values))
            else:
                tree = yaml_text.nest(values)
                edits.append(yaml_edit.insert_into(file.text, first.place.entry, tree))
        return edits

    def applied(self, edits: list[yaml_edit.Edit]) -> ParameterFile:
        """The file after these `edits`, in memory. Refuses it if any other value has changed."""
        file = self._file
        try:
            changed = ParameterFile(file.path, yaml_edit.apply(file.text, edits).encode())
        except BadInput:
            raise BadInput(f"{file.path}: its layout leaves no safe way to add the keys") from None
        self._verify(_content(changed))
        return changed

    def _make_lists_double(self) -> None:
        """ROS refuses a list that has integers among doubles."""
        for (number, name), node in self._lists.items():
            for position, item in enumerate(node.value):
                key = (number, name, position)
                if key not in self._scalars and INTEGER.fullmatch(text_of(item)):
                    self._expected[key], self._scalars[key] = f"{item.value}.0", item

    def _claim(self, name: str, key: Key, value: Value, line: int) -> None:
        other, its_value = self._claims.setdefault(key, (name, value))
        if its_value != value:
            raise self._file.error(line, f"{name}: would be written in the same place as {other}")
        self._expected[key] = value if isinstance(value, str) else yaml_text.inline(value)

    def _spelt(self, key: Key) -> str:
        """What to write over a scalar. Text keeps its kind of quotes where it can."""
        _, value = self._claims.get(key, ("", None))
        scalar = self._scalars[key]
        quote = getattr(scalar, "style", None) or ""
        if not isinstance(value, str):
            return self._expected[key]
        if value == scalar.value or (quote and QUOTABLE.fullmatch(value)):
            return f"{quote}{value}{quote}"
        return yaml_text.inline(value)

    def _verify(self, content: dict[Key, str]) -> None:
        for key in content | self._expected:
            if content.get(key) != self._expected.get(key):
                block, name = self._file.blocks[key[0]], key[1]
                line = next((e.line for e in block.entries if e.name == name), block.line)
                raise self._file.error(
                    line,
                    f"{name} of {block.pattern}: shares its place with another value, through an "
                    "anchor (&) and an alias (*). Write each one out, so that they can differ",
                )


def _depth(addition: Addition) -> tuple[int, bool]:
    """Of two insertions after the same line, the deeper must come first."""
    return addition.place.entry.key.start_mark.column, not addition.beside


def _content(file: ParameterFile) -> dict[Key, Any]:
    """Every scalar that the file gives to any node."""
    content: dict[Key, Any] = {}
    for number, block in enumerate(file.blocks):
        for entry in block.entries:
            items = entry.node.value if isinstance(entry.node, SequenceNode) else []
            for position, node in [(None, entry.node), *enumerate(items)]:
                if isinstance(node, ScalarNode) and not entry.is_empty:
                    content[number, entry.name, position] = node.value
    return content
