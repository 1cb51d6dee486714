"""Finds and ends every process that a command has started, from any process. Linux only."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MARK = "WP_RUN"  # an environment variable, which a command's processes inherit
GRACE = 0.5  # s between SIGTERM and SIGKILL
KILL_TIME = 2.0  # s after SIGKILL at which a process counts as one that cannot be ended


class Task(NamedTuple):
    """A live process. With its start time, it is not taken for a later one with the same pid."""

    pid: int
    started: int


def find_processes(mark: str, session: int | None, known: Collection[Task] = ()) -> set[Task]:
    """All that carry `mark`, share a session with one that does, are in `session` or are `known`.

    Their descendants count too. The mark finds a process that has left the command's session, and
    the session finds one that has cleared its environment.
    """
    table = list(_process_table())
    marked = {task: its_session for task, _, its_session in table if _carries(task.pid, mark)}
    sessions = {session, *marked.values()} - {os.getsid(0)}
    found = {task for task, _, its_session in table if its_session in sessions or task in known}
    while True:
        parents = {task.pid for task in found}
        if not (children := {task for task, parent, _ in table if parent in parents} - found):
            return found
        found |= children


def end_processes(mark: str, session: int | None) -> bool:
    """Send SIGTERM, and SIGKILL to those that outlast GRACE. True once none is left."""
    began, warned = time.monotonic(), set[Task]()
    while alive := find_processes(mark, session, warned):
        waited = time.monotonic() - began
        if waited > GRACE + KILL_TIME:
            return False
        for task in alive if waited > GRACE else alive - warned:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(task.pid, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        warned |= alive
        time.sleep(0.01)
    return True


def _process_table() -> Iterator[tuple[Task, int, int]]:
    """Every live process but this one, with its parent and its session. See proc_pid_stat(5)."""
    for folder in Path("/proc").iterdir():
        if folder.name.isdigit() and int(folder.name) != os.getpid():
            with suppress(OSError, IndexError):
                stat = (folder / "stat").read_bytes().rpartition(b")")[2].split()
                if stat[0] not in b"ZX":
                    yield Task(int(folder.name), int(stat[19])), int(stat[1]), int(stat[3])


def _carries(pid: int, mark: str) -> bool:
    with suppress(OSError):
        return f"{MARK}={mark}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return False
