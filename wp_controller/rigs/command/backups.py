"""The backups of all the nodes whose parameters a run changes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wp_controller.files.target import target
from wp_controller.rigs.backup import ParameterBackup, Values
from wp_controller.rigs.command.names import nodes_of


class Backups:
    """One ParameterBackup for each node, so that runs of any rig see each other's.

    Values come and go by their full names, `/node:name`.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._each = {node: ParameterBackup(node) for node in nodes_of(names)}

    @contextmanager
    def locked(self) -> Iterator[list[int]]:
        """Keep other tuners from the nodes. The descriptors can be shared with a watchdog."""
        with ExitStack() as stack:
            descriptors = []
            for backup in self._each.values():
                descriptors.append(backup.lock())
                stack.callback(os.close, descriptors[-1])
            yield descriptors

    def write(self, folder: Path, originals: Values) -> None:
        for node, backup in self._each.items():
            backup.write(folder, _own(node, originals))

    def read(self) -> Iterator[tuple[Path, Path, Values]]:
        """For each backup that a run has left: its file, the run's folder and the originals."""
        for node, backup in self._each.items():
            if found := backup.read():
                yield backup.path, found[0], _full(node, found[1])

    def clear(self) -> None:
        for backup in self._each.values():
            backup.clear()

    def note_applied(self, values: Values, earlier: list[Values]) -> None:
        for node, backup in self._each.items():
            past = [own for each in earlier if (own := _own(node, each))]
            backup.note_applied(_own(node, values), past)

    def earlier(self, live: Values) -> list[Values]:
        return [
            _full(node, past)
            for node, backup in self._each.items()
            for past in backup.earlier(_own(node, live))
        ]


def _own(node: str, values: Values) -> Values:
    return {name.partition(":")[2]: v for name, v in values.items() if target(name)[0] == node}


def _full(node: str, values: Values) -> Values:
    return {name if target(name)[0] else f"{node}:{name}": v for name, v in values.items()}
