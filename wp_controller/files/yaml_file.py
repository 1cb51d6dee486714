"""A YAML file as a tree that remembers where each value was written, within limits on its size."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from wp_controller.errors import BadInput

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_NODES = 500_000  # keys, values, lists and maps, once aliases are expanded
BOM = "\ufeff"
FALSE_SPACE = re.compile(r"""(?m)^[^#"'\n]*?[\xa0\u2000-\u200b\u202f\u3000]""")  # if unquoted
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # leaves every scalar as text


def read_bytes(path: Path) -> bytes:
    """The content of an input file of at most MAX_BYTES."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def line_of(item: Any) -> int:
    """The line, from 1, on which a node or an event starts."""
    return item.start_mark.line + 1


class YamlFile:
    """A file's `text`, and its `documents` as PyYAML nodes whose marks index that text.

    An alias is the same node as its anchor. If `data` is given, it is read in place of the file.
    """

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        self.path = path
        data = read_bytes(path) if data is None else data
        try:
            reader = yaml.reader.Reader(data)
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            raise BadInput(
                f"{path}:{line}: line {line} is not plain text ({error.reason}). "
                "Save the file as UTF-8"
            ) from None
        text = reader.prefix(len(data)).rstrip("\0")
        self._encoding = str(reader.encoding)
        self._bom = BOM if text.startswith(BOM) else ""
        self.text: str = text.removeprefix(BOM)
        self._refuse_false_spaces()
        try:
            self._refuse_excess()
            self.documents: list[yaml.Node] = list(yaml.compose_all(self.text, LOADER))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding."""
        return (self._bom + text).encode(self._encoding)

    def error(self, line: int, message: str) -> BadInput:
        """An error that says where it is, and quotes that line."""
        quote = self._line(line).strip()[:160]
        return BadInput(f"{self.path}:{line}: {message}" + (quote and f"\n  line {line}: {quote}"))

    def _line(self, line: int) -> str:
        return "".join(self.text.splitlines()[line - 1 : line])

    def _syntax_error(self, error: Any) -> BadInput:
        line = error.problem_mark.line + 1
        message = f"not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line + 1 != line:
            message += f", {error.context} on line {error.context_mark.line + 1}"
        if re.match(r" *\t", self._line(line)):
            message += ". Indent with spaces, not tabs"
        return self.error(line, message)

    def _refuse_false_spaces(self) -> None:
        """Pasted from a web page, these look like spaces but become part of a name."""
        if found := FALSE_SPACE.search(self.text):
            line = self.text.count("\n", 0, found.end()) + 1
            name = unicodedata.name(found[0][-1]).lower()
            raise self.error(line, f"column {len(found[0])} holds a {name}. Type a plain space")

    def _refuse_excess(self) -> None:
        """Count before composing, which recurses and would hide how far the aliases expand."""
        count = 0
        sizes: dict[str | None, int] = {}  # of each finished anchor
        opened: list[tuple[str | None, int]] = []  # each unfinished list or map: anchor, count
        for event in yaml.parse(self.text, LOADER):
            if isinstance(event, yaml.ScalarEvent):
                count += 1
                sizes[event.anchor] = 1
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, count))
                count += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = opened.pop()
                sizes[anchor] = count - before
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in sizes:
                    raise self.error(line_of(event), f"*{event.anchor} follows no whole anchor")
                count += sizes[event.anchor]
            if len(opened) > MAX_DEPTH:
                raise self.error(line_of(event), f"nested deeper than the limit of {MAX_DEPTH}")
            if count > MAX_NODES:
                raise self.error(
                    line_of(event), f"more than the limit of {MAX_NODES:,} keys and values"
                )
