"""The backups of all the nodes whose parameters a run changes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from wp_controller.core.parameters import Values
from wp_controller.files.target import target
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.command.names import nodes_of


class LeftBackup(NamedTuple):
    """A backup whose run has not seen its original values back in effect."""

    node: str  # under whose name it is kept
    file: Path
    run: Path  # the run's folder
    originals: Values  # by their full names


class Backups:
    """One ParameterBackup for each node, so that runs of any rig see each other's.

    Values come and go by their full names, `/node:name`.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._by_node = {node: ParameterBackup(node) for node in nodes_of(names)}

    @contextmanager
    def locked(self) -> Iterator[list[int]]:
        """Keep other tuners from the nodes. The descriptors can be shared with a watchdog."""
        with ExitStack() as stack:
            descriptors = []
            for backup in self._by_node.values():
                descriptors.append(backup.lock())
                stack.callback(os.close, descriptors[-1])
            yield descriptors

    def write(self, folder: Path, originals: Values) -> None:
        """Keep the `originals` of the run in `folder` until `clear`."""
        for node, backup in self._by_node.items():
            backup.write(folder, _local_names(node, originals))

    def read(self) -> Iterator[LeftBackup]:
        """The backups that concern these nodes.

        An arm's run keeps all its originals under its controller's name, those of other nodes
        too. So every backup of this ROS domain is looked at.
        """
        for node in _nodes_with_a_backup():
            backup = ParameterBackup(node)
            if found := backup.read():
                originals = _full_names(node, found[1])
                if self._by_node.keys() & {node, *nodes_of(originals)}:
                    yield LeftBackup(node, backup.path, found[0], originals)

    def clear(self) -> None:
        """Delete the backups, once the originals are in effect."""
        for backup in self._by_node.values():
            backup.clear()

    def note_applied(self, values: Values, earlier: list[Values]) -> None:
        """The nodes have `values` now. They had each of `earlier` before, the oldest first."""
        for node, backup in self._by_node.items():
            past = [own for each in earlier if (own := _local_names(node, each))]
            backup.note_applied(_local_names(node, values), past)

    def earlier(self, live: Values) -> list[Values]:
        """What the nodes had before each `apply` that led to their `live` values."""
        found = []
        for node, backup in self._by_node.items():
            found += [_full_names(node, past) for past in backup.earlier(_local_names(node, live))]
        return found


def _nodes_with_a_backup() -> list[str]:
    root = ParameterBackup("/").path  # every backup's name in this domain begins with its stem
    files = sorted(root.parent.glob(f"{root.stem}*.json"))
    return [f"/{unquote(file.stem.removeprefix(root.stem))}" for file in files]


def _local_names(node: str, values: Values) -> Values:
    """The values of `node`, by the names that it has for them."""
    return {name.partition(":")[2]: v for name, v in values.items() if target(name)[0] == node}


def _full_names(node: str, values: Values) -> Values:
    return {name if target(name)[0] else f"{node}:{name}": v for name, v in values.items()}
