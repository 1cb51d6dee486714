"""A node's original parameters, kept on the disk while a run may have changed them."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wp_controller.core.parameters import Value
from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically

MAX_BYTES = 1 << 24  # of a backup, and of the record of what was applied
MAX_APPLIED = 50


class ParameterBackup:
    """One for each ROS domain and node, under ROS_HOME. It also notes what was applied.

    The name of a value is that of a parameter of this node, unless it begins with another node.
    """

    def __init__(self, node: str) -> None:
        home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros") / "wp_controller"
        name = f"{os.environ.get('ROS_DOMAIN_ID') or 0}{quote(node, safe='')}"
        self._node = node
        self.path = home / f"{name}.json"
        self._applied = home / f"{name}.applied"

    def lock(self) -> int:
        """A descriptor that keeps this computer's other tuners away while any copy is open."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise Stopped(f"another tuner, or its watchdog, is using {self._node}") from None
        return descriptor

    def write(self, folder: Path, originals: Mapping[str, Value]) -> None:
        """Keep the `originals` of the run in `folder` until `clear`."""
        entry = {"run": str(folder.absolute()), "originals": originals}
        write_atomically(self.path, json.dumps(entry, indent=2).encode())

    def read(self) -> tuple[Path, dict[str, Any]] | None:
        """The run whose original values have not been seen back in effect, and those values."""
        entry = _load(self.path, run=str, originals=dict)
        return entry and (Path(entry["run"]), entry["originals"])

    def clear(self) -> None:
        """Delete the backup, once the originals are in effect."""
        self.path.unlink(missing_ok=True)

    def note_applied(self, values: Mapping[str, Value], earlier: list[Any]) -> None:
        """The node has `values` now. It had each of `earlier` before, the oldest first."""
        entry = {"values": values, "earlier": earlier[:1] + earlier[1:][-MAX_APPLIED:]}
        write_atomically(self._applied, json.dumps(entry, indent=2).encode())

    def earlier(self, live: Mapping[str, Value]) -> list[dict[str, Any]]:
        """What the node had before each `apply` that led to its `live` values."""
        entry = _load(self._applied, values=dict, earlier=list)
        led_here = entry and all(live.get(n, v) == v for n, v in entry["values"].items())
        return entry["earlier"] if led_here else []


def _load(path: Path, **kinds: type) -> Any:
    """The JSON object in a file, which must have a value of each of `kinds`. None without one."""
    remedy = "check the values, then delete it"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} has over {MAX_BYTES >> 20} MiB: {remedy}")
        text = path.read_bytes()
    except FileNotFoundError:
        return None
    with suppress(ValueError, KeyError, TypeError):
        entry = json.loads(text)
        if all(isinstance(entry[key], kind) for key, kind in kinds.items()):
            return entry
    raise BadInput(f"{path} is damaged: {remedy}")
