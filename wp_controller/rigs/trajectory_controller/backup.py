"""The original gains of a controller, on the disk for as long as a run may have changed them."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.atomic import write_atomically
from wp_controller.rigs.trajectory_controller.gains import Values


class GainBackup:
    """One for each ROS domain and controller, under ROS_HOME."""

    def __init__(self, controller: str) -> None:
        home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros") / "wp_controller"
        name = f"{os.environ.get('ROS_DOMAIN_ID') or 0}{quote(controller, safe='')}"
        self._controller, self.path = controller, home / f"{name}.json"

    def lock(self) -> int:
        """A descriptor that keeps this computer's other tuners away while any copy is open."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise Stopped(f"another tuner, or its watchdog, is using {self._controller}") from None
        return descriptor

    def write(self, folder: Path, originals: Values, sag: Sequence[float] = ()) -> None:
        """`sag` is the error at the starting pose under the originals, once it is known."""
        entry = {"run": str(folder.absolute()), "originals": originals, "sag": list(sag)}
        write_atomically(self.path, json.dumps(entry, indent=2).encode())

    def unfinished(self, live: Values) -> Path | None:
        """The run that left other gains in the controller than it found, if there is one."""
        try:
            entry = json.loads(self.path.read_bytes())
            differs = any(live.get(name, old) != old for name, old in entry["originals"].items())
            return Path(entry["run"]) if differs else None
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BadInput(
                f"{self.path} is damaged ({error}): check the gains, then delete it"
            ) from None

    def sag(self) -> list[float]:
        return list(json.loads(self.path.read_bytes()).get("sag", []))

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
