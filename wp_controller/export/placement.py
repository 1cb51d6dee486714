"""Where in a parameter file one node's values are written, or should be added."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from yaml import ScalarNode, SequenceNode

from wp_controller.export.names import PLACEHOLDER, can_become, is_template
from wp_controller.export.number import text_of
from wp_controller.files.parameter_file import Block, Entry, ParameterFile

MANAGER = "controller_manager"


class Place(NamedTuple):
    """An entry, and the block that holds it."""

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


class PlacesByName:
    """Places by name. A name with a placeholder stands for all that it can become."""

    def __init__(self, named: Sequence[tuple[str, Place]]) -> None:
        self._places = defaultdict(list)
        for name, place in named:
            self._places[name].append(place)
        self._open = [name for name in self._places if is_template(name)]

    def __getitem__(self, name: str) -> list[Place]:
        return self._places.get(name) or [
            place for each in self._open if can_become(each, name) for place in self._places[each]
        ]


class Placement:
    """Finds one node's values in a file.

    Args:
        node: The node's name, which is empty if the result does not give it.
        blocks: The file's blocks that apply to it.
    """

    def __init__(self, file: ParameterFile, node: str, blocks: Sequence[Block]) -> None:
        self._file = file
        self._node = node
        self._blocks = blocks
        self._own = [block for block in blocks if block.node_name]
        narrowest = max((block.rank for block in blocks), default=None)
        self._home = [block for block in blocks if block.rank == narrowest]  # new keys go here
        self._readers: dict[int, list[tuple[str, set[str]]]] = {}  # by the id of a block
        self._last_siblings: dict[str, Place] = {}  # by the name of their parent
        places = [Place(block, entry) for block in blocks for entry in block.entries]
        self._entries = PlacesByName([(place.entry.name, place) for place in places])
        home = [Place(block, entry) for block in self._home for entry in block.entries]
        leaves = [place for place in home if not place.entry.is_section]
        self._siblings = PlacesByName([(p.entry.name.rpartition(".")[0], p) for p in leaves])
        lists = [p.entry.node.value for p in places if isinstance(p.entry.node, SequenceNode)]
        words = (item.value for items in lists for item in items if isinstance(item, ScalarNode))
        self._joints = [w for w in words if is_template(w) and not PLACEHOLDER.fullmatch(w)]

    def holds(self, name: str) -> bool:
        """Whether the file is this value's. A wildcard alone does not show that."""
        return bool(self._own or self._entries[name] or self._entries[name.partition(".")[0]])

    def in_effect(self, name: str) -> Entry | None:
        """The entry that the node reads: of several, the last."""
        places = self._entries[name]
        return places[-1].entry if places else None

    def words(self, name: str) -> list[str]:
        """The items of a list that the node reads. Empty if it has no such list."""
        entry = self.in_effect(name)
        if entry is None or not isinstance(entry.node, SequenceNode):
            return []
        return [text_of(item) for item in entry.node.value]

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
        if self._other_reader(name, block) and self._own and self._home[0].line > entry.line:
            return None  # a later block overrides it
        self._refuse_sharing(name, places[-1])
        return places[-1]

    def addition(self, name: str) -> Addition:
        """Where to add a value so that no other node reads it."""
        addition = self._addition(name)
        self._refuse_sharing(name, addition.place)
        return addition

    def _refuse_sharing(self, name: str, place: Place) -> None:
        if other := self._other_reader(name, place.block):
            own = self._node or "the node's own name"
            raise self._file.error(
                place.entry.line,
                f"{name}: is under {place.block.pattern}, so a change would also reach {other}. "
                f"Put a block for {own} after that one, and export again",
            )

    def _other_reader(self, name: str, block: Block) -> str | None:
        """Another node that the file shows to exist, and that would take `name` from `block`."""
        if id(block) not in self._readers:
            self._readers[id(block)] = list(self._other_readers(block))
        return next((node for node, own in self._readers[id(block)] if name not in own), None)

    def _other_readers(self, block: Block) -> Iterator[tuple[str, set[str]]]:
        """Each other node that reads `block`, with the names that it overrides further down."""
        if "/" not in block.pattern and "/" not in self._node.strip("/"):
            return  # a bare name, and no namespace in sight
        own_name = self._node.rpartition("/")[2]
        keys = {entry.name for entry in block.entries} - {"use_sim_time"}
        ours = set(map(id, self._blocks))
        for other in self._file.blocks:
            if id(other) in ours:
                continue
            names = {entry.name for entry in other.entries}
            overridden = names if other.line > block.line else set()
            if other.node_name not in (None, MANAGER):
                if block.node_name is None or block.matches(other.pattern):
                    yield other.pattern, overridden
            elif own_name and (f"{own_name}.type" in names or names & keys):
                twin = replace(other, pattern=re.sub("[^/]*$", own_name, other.pattern, count=1))
                if not twin.matches(self._node) and block.matches(twin.pattern):
                    yield twin.pattern, overridden

    def _addition(self, name: str) -> Addition:
        """Beside a value of the same parent, or else in the deepest section that leads to it."""
        parts = name.split(".")
        parent = ".".join(parts[:-1])
        if len(parts) > 1 and (siblings := self._siblings[parent]):
            if parent not in self._last_siblings:
                self._last_siblings[parent] = self._only(name, siblings, len(parts) - 1)
            place = self._last_siblings[parent]
            prefix, dot, _ = place.entry.key.value.rpartition(".")
            return Addition(place, True, prefix + dot + parts[-1])
        spelt = [next((j for j in self._joints if can_become(j, part)), part) for part in parts]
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
