"""Where in a parameter file one node's values are written, or should be added."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from yaml import ScalarNode, SequenceNode

from wp_controller.files.parameter_file import Block, Entry, ParameterFile, fills


class Place(NamedTuple):
    block: Block
    entry: Entry


class Addition(NamedTuple):
    """A missing value goes beside the entry of `place`, or else inside it, as the dotted `key`."""

    place: Place
    beside: bool
    key: str

    @property
    def name(self) -> str:
        """The full name that the new value has in the file."""
        entry = self.place.entry
        if self.beside:
            return entry.name.removesuffix(entry.key.value) + self.key
        return f"{entry.name}.{self.key}" if entry.name else self.key


class Index:
    """Places by name. A name with a launch substitution stands for all that it can become."""

    def __init__(self, named: Sequence[tuple[str, Place]]) -> None:
        self._places = defaultdict(list)
        for name, place in named:
            self._places[name].append(place)
        self._open = [name for name in self._places if "$(" in name]

    def __getitem__(self, name: str) -> list[Place]:
        return self._places.get(name) or [
            place for each in self._open if fills(each, name) for place in self._places[each]
        ]


class Placement:
    """For the node that `blocks` apply to."""

    def __init__(self, file: ParameterFile, blocks: Sequence[Block]) -> None:
        self._file = file
        self._own = [block for block in blocks if block.node_name]
        ours = {block.node_name for block in blocks} | {None, "controller_manager"}
        self._others = [block for block in file.blocks if block.node_name not in ours]
        self._home = [b for b in blocks if b.rank == max(block.rank for block in blocks)]
        places = [Place(block, entry) for block in blocks for entry in block.entries]
        self._entries = Index([(place.entry.name, place) for place in places])
        home = [Place(block, entry) for block in self._home for entry in block.entries]
        leaves = [place for place in home if not place.entry.is_section]
        self._siblings = Index([(p.entry.name.rpartition(".")[0], p) for p in leaves])
        lists = [p.entry.node.value for p in places if isinstance(p.entry.node, SequenceNode)]
        words = (item.value for items in lists for item in items if isinstance(item, ScalarNode))
        self._joints = [word for word in words if "$(" in word and not word.endswith(")")]

    def holds(self, name: str) -> bool:
        """Whether the file is this value's. A wildcard alone does not show that."""
        return bool(self._own or self._entries[name] or self._entries[name.partition(".")[0]])

    def find(self, name: str) -> Place | None:
        """The place that decides the value, or None if the node needs one of its own."""
        places = self._entries[name]
        if not places:
            return None
        block, entry = places[-1]
        for earlier in places[:-1]:
            if earlier.block.rank >= block.rank:
                raise self._file.error(
                    entry.line, f"{name}: is also set on line {earlier.entry.line}. Keep only one"
                )
        if block.node_name or not self._others:
            return places[-1]
        if self._own and self._home[0].line > entry.line:  # a later block overrides it
            return None
        raise self._file.error(
            entry.line,
            f"{name}: is under {block.pattern}, so a change would also reach "
            f"{self._others[0].pattern}. Move it under the node's own name",
        )

    def addition(self, name: str) -> Addition:
        """Beside a value of the same parent, or else in the deepest section that leads to it."""
        parts = name.split(".")
        if len(parts) > 1 and (siblings := self._siblings[".".join(parts[:-1])]):
            place = self._only(name, siblings, len(parts) - 1)
            prefix, dot, _ = place.entry.key.value.rpartition(".")
            return Addition(place, True, prefix + dot + parts[-1])
        spelt = [next((j for j in self._joints if fills(j, part)), part) for part in parts]
        for count in range(len(parts) - 1, 0, -1):
            found = self._entries[".".join(parts[:count])]
            if found := [p for p in found if any(p.block is block for block in self._home)]:
                place = self._only(name, found, count)
                if not (place.entry.is_section or place.entry.is_empty):
                    raise self._file.error(place.entry.line, f"{name}: cannot go inside a value")
                return Addition(place, False, ".".join(spelt[count:]))
        return Addition(Place(self._home[-1], self._home[-1].root), False, ".".join(spelt))

    def _only(self, name: str, places: Sequence[Place], levels: int) -> Place:
        """The last of `places`, unless substitutions make their first `levels` differ."""
        if len({tuple(place.entry.name.split(".")[:levels]) for place in places}) > 1:
            first, last = places[0].entry.line, places[-1].entry.line
            raise self._file.error(last, f"{name}: could belong here or on line {first}")
        return places[-1]
