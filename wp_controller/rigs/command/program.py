"""Runs a program of the user's without a shell, and keeps the end of what it prints."""

from __future__ import annotations

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from wp_controller.rigs.command.processes import MARK, start_time

KEPT = 1 << 16  # bytes of each output stream, and so the longest line that can give a cost


@dataclass(frozen=True)
class Command:
    """A program and its arguments, and the folder in which it runs."""

    words: tuple[str, ...]
    folder: str

    def executable(self) -> str | None:
        """A bare name is looked for on PATH first. Any other relative one starts from `folder`."""
        name = self.words[0]
        on_path = shutil.which(name) if "/" not in name else None
        found = on_path or shutil.which(Path(self.folder, name))
        return str(Path(found).absolute()) if found else None

    def problem(self) -> str | None:
        """Why it cannot be run, if it cannot."""
        name = self.words[0]
        if not Path(self.folder).is_dir():
            return f"there is no folder {self.folder} to run {name} in."
        if self.executable():
            return None
        if Path(self.folder, name).is_file():
            return f"{name} is not executable. Use chmod +x, or put its interpreter first."
        where = "" if name.startswith("/") else f" in {self.folder}"
        where += " or on PATH" * ("/" not in name)
        hint = " No shell splits it: write it as [program, argument]." * (" " in name)
        return f"there is no program {name}{where}.{hint}"


class Tail:
    """Drains a pipe in a thread, so that the program never waits, and keeps its last bytes."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._data = b""
        self._total = 0
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def text(self) -> str:
        """What was printed. Ask once the program's processes have ended."""
        self._thread.join(1.0)
        dropped = self._total - len(self._data)
        note = (
            f"[{dropped} bytes left out: only the last {KEPT >> 10} KiB are kept] "
            if dropped
            else ""
        )
        return note + self._data.decode(errors="replace")

    def last_line(self) -> str:
        """The last line that is not blank."""
        return self.text().strip().replace("\r", "\n").rpartition("\n")[2].strip()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(KEPT):
                self._data = (self._data + chunk)[-KEPT:]
                self._total += len(chunk)


class Program:
    """A running command, in a session of its own. Raises OSError if it cannot be started."""

    def __init__(self, command: Command, mark: str, variables: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            [command.executable() or command.words[0], *command.words[1:]],
            bufsize=0,
            cwd=command.folder,
            env={**os.environ, **variables, MARK: mark, "PWD": command.folder},
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.started = start_time(self.process.pid)
        self.stdout = Tail(self.process.stdout)
        self.stderr = Tail(self.process.stderr)

    def when_ended(self, call: Callable[[], None]) -> None:
        """Call `call` from another thread as soon as the program has ended."""

        def wait() -> None:
            self.process.wait()
            with suppress(Exception):  # whoever asked may have gone by now
                call()

        threading.Thread(target=wait, daemon=True).start()

    def failure(self) -> str:
        """How it ended badly, with its last complaint. Empty if its exit status is 0."""
        if not (status := self.process.wait()):
            return ""
        how = f"exited with status {status}" if status > 0 else f"died of signal {-status}"
        return f"{how} ({said[:200]!r})" if (said := self.stderr.last_line()) else how
