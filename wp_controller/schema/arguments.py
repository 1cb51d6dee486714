"""`--ros-args`, split into settings, which our loader reads, and the rest, which ROS reads."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml

from wp_controller.errors import BadInput
from wp_controller.schema import loader

T = TypeVar("T")
FLAG = "--ros-args"


def demo_namespace() -> str:
    """A new namespace, by which a run is known to be simulated."""
    return f"/demo_{os.urandom(4).hex()}"


def is_demo(name: str) -> bool:
    """Whether a namespace, or a node's full name, is one of those that the demos make."""
    return without_demo(name) != name


def without_demo(name: str) -> str:
    """A name without the namespace that a demo put it in."""
    return re.sub(r"^/demo_[0-9a-f]{8}(?=/|$)", "", name)


@dataclass(frozen=True)
class RosArguments:
    """A node's name and namespace, its parameter files and overrides, and its remappings."""

    name: str
    namespace: str = "/"
    files: list[str] = field(default_factory=list)
    overrides: dict[str, Any] = field(default_factory=dict)
    rest: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, name: str, words: Sequence[str], settings: Path | None = None) -> RosArguments:
        """`name` is the node's, unless it is remapped. `settings` is the first parameter file."""
        files, overrides, remaps, rest = [settings] if settings else [], {}, {}, []
        remaining = iter(word for word in words if word not in (FLAG, "--"))
        for word in remaining:
            if word not in ("--params-file", "-p", "--param", "-r", "--remap"):
                rest.append(word)
                continue
            given = next(remaining, "")
            key, assigns, value = given.partition(":=")
            if word == "--params-file" and given:
                files.append(Path(given))
            elif not assigns:
                raise BadInput(f"{word} needs a file or NAME:=VALUE, not {given!r}")
            elif word in ("-p", "--param"):
                overrides[key.removeprefix(f"{name}:")] = _value(key, value)
            elif (special := key.rpartition(":")[2]) in ("__ns", "__node", "__name"):
                remaps[special] = value
            else:
                rest += [word, given]
        name = remaps.get("__node") or remaps.get("__name") or name
        namespace = remaps.get("__ns") or loader.namespace(files, name) or "/"
        return cls(name, namespace, [str(path.absolute()) for path in files], overrides, rest)

    @property
    def node(self) -> str:
        """This node's fully qualified name."""
        return self.full(self.name)

    def full(self, node: str) -> str:
        """A node's fully qualified name."""
        return node if node.startswith("/") else f"{self.namespace.rstrip('/')}/{node}"

    def located(self, file: str) -> str:
        """The absolute path of a setting's file, which is relative to the first parameter file."""
        folder = Path(self.files[0]).parent if self.files else Path.cwd()
        return str(folder / Path(file).expanduser())

    @property
    def words(self) -> list[str]:
        """What to give rclpy."""
        return [FLAG, "-r", f"__node:={self.name}", "-r", f"__ns:={self.namespace}", *self.rest]

    def load(self, cls: type[T], check: Callable[[T], None] | None = None) -> T:
        """This node's settings, from the files and then the overrides."""
        return loader.load(cls, [*map(Path, self.files)], self.node, self.overrides, check)


def _value(key: str, text: str) -> Any:
    """Scalars stay text, for the setting's own type to read."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise BadInput(f"override {key}: {text!r} is not a value") from None
