"""The run folder: an append-only journal of trials, and snapshots of the learner."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from wp_controller.errors import BadInput, Stopped

FORMAT = 2
RESERVE = 1 << 20  # bytes of disk kept back, so that the trial that meets a full disk is saved
MAX_LINE = 16 << 20  # bytes. The journal is read a line at a time, so its length has no limit
MAX_SNAPSHOT = 256 << 20  # bytes
FIELDS: dict[str, set[str]] = {
    "start": {"settings", "parameters"},
    "trial": {"id", "phase", "values", "ending", "cost", "terms"},
    "margins": {"joints", "unmeasured"},
    "resume": set(),
    "stop": {"reason"},
    "end": {"result"},
}

Record = dict[str, Any]


def read_journal(folder: Path) -> Iterator[Record]:
    """Every record, starting with the `start` one. A torn last line is passed over."""
    return (record for record, _ in _records(folder / "journal.jsonl"))


def run_folder(wanted: Path | None) -> Path:
    """A folder that holds no run: `wanted`, or else a new one under runs/."""
    if wanted and any(_has_content(wanted / name) for name in ("journal.jsonl", "result.json")):
        raise BadInput(f"{wanted} holds a run already: resume it, or name another folder")
    stem = time.strftime("runs/%Y-%m-%d_%H-%M-%S")
    folder, numbers = wanted or Path(stem), count(2)
    while True:
        try:
            folder.mkdir(parents=True, exist_ok=bool(wanted))
            return folder
        except OSError as error:
            if wanted or not folder.is_dir():
                raise BadInput(f"cannot make the run's folder: {error}") from None
            folder = Path(f"{stem}_{next(numbers)}")


def _has_content(file: Path) -> bool:
    """A run that was killed before its first record has left an empty journal, which is no run."""
    return file.exists() and file.stat().st_size > 0


class Journal:
    """The one writer of a run folder. A record is on the disk when `append` returns."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = (folder / "journal.jsonl").open("r+b", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise BadInput(f"another run is using {folder}") from None
        self._reserve = folder / ".reserve"

    @classmethod
    def create(cls, folder: Path, header: Record) -> Journal:
        """Begin a run in `folder`. `header` goes in the `start` record."""
        (file := folder / "journal.jsonl").touch()
        journal = cls(folder)
        if _has_content(file):
            journal._file.close()
            raise BadInput(f"another run has just taken {folder}")
        journal.append({"event": "start", "format": FORMAT, **header})
        journal._keep_reserve()
        return journal

    @classmethod
    def reopen(cls, folder: Path, changes: Record | None = None) -> Journal:
        """Go on with a run, cutting off a torn last line. `changes` go in the `resume` record."""
        next(read_journal(folder))
        journal = cls(folder)
        whole = max(end for _, end in _records(folder / "journal.jsonl"))
        journal._file.truncate(whole)
        journal._file.seek(whole - 1)
        journal._file.write(b"\n")
        journal.append({"event": "resume", "format": FORMAT, **(changes or {})})
        journal._keep_reserve()
        return journal

    def append(self, record: Record, snapshot: Record | None = None) -> None:
        """Add a record, and with it the learner's `snapshot` after `snapshot["told"]` trials."""
        line = (json.dumps({**record, "time": time.time()}) + "\n").encode()
        if len(line) > MAX_LINE:  # it would make the whole journal unreadable
            raise Stopped(
                f"a record of the journal would be larger than the limit of {MAX_LINE >> 20} MiB:"
                " tune fewer parameters"
            )
        try:
            self._write(line, snapshot)
        except OSError as error:
            self._reserve.unlink(missing_ok=True)
            with suppress(OSError):
                self._write(line, snapshot)
            raise Stopped(f"cannot write to {self.folder}: {error.strerror}") from error

    def snapshot(self, told: int) -> Record | None:
        """The learner's state after `told` trials, if its file is whole and within MAX_SNAPSHOT."""
        path = self._snapshot_path(told)
        with suppress(OSError, ValueError, RecursionError):
            if path.stat().st_size <= MAX_SNAPSHOT:
                snapshot = json.loads(path.read_bytes())
                if isinstance(snapshot, dict) and snapshot.get("told") == told:
                    return snapshot
        return None

    def close(self) -> None:
        """Free the reserve and the folder."""
        self._reserve.unlink(missing_ok=True)
        self._file.close()

    def _write(self, line: bytes, snapshot: Record | None) -> None:
        # The line commits the trial. Until it is whole, the snapshot before stands untouched.
        if snapshot:
            with self._snapshot_path(snapshot["told"]).open("w") as file:
                file.write(json.dumps(snapshot))
                file.flush()
                os.fsync(file)
        end = self._file.tell()
        try:
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file)
        except OSError:
            self._file.truncate(self._file.seek(end))
            raise

    def _snapshot_path(self, told: int) -> Path:
        return self.folder / f"learner-{told % 2}.json"

    def _keep_reserve(self) -> None:
        try:
            self._reserve.write_bytes(os.urandom(RESERVE))
        except OSError as error:
            self.close()
            raise Stopped(f"cannot write to {self.folder}: {error.strerror}") from error


def _records(path: Path) -> Iterator[tuple[Record, int]]:
    """Each record, with the offset at which its line ends, newline included."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"{path.parent} is not a run folder: {error.strerror}: {path}") from None
    with file:
        started = False
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
            if len(line) > MAX_LINE:
                raise BadInput(f"{path}, line {number}: longer than {MAX_LINE >> 20} MiB")
            if not line.strip():
                continue
            try:
                record = _parse(line, first=not started)
            except (ValueError, RecursionError) as error:
                whole = line.endswith(b"\n") and line.rstrip(b", \r\n").endswith(b"}")
                if started and not file.peek(1) and (not whole or b"\0" in line):
                    return
                raise BadInput(f"{path}, line {number}: {error}") from None
            started = True
            yield record, file.tell() + (not line.endswith(b"\n"))
    if not started:
        raise BadInput(f"{path} is empty")


def _parse(line: bytes, first: bool) -> Record:
    record = json.loads(line)
    event = str(record.get("event")) if isinstance(record, dict) else ""
    if event in ("start", "resume") and record.get("format", 1) not in range(1, FORMAT + 1):
        raise ValueError(f"this release reads formats 1 to {FORMAT}, not {record['format']!r}")
    if event not in FIELDS or first != (event == "start") or FIELDS[event] - record.keys():
        raise ValueError("this is not a journal record")
    return record
