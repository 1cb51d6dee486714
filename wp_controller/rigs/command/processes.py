"""Finds and ends every process that a command has started, from any process. Linux only."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

MARK = "WP_RUN"  # an environment variable, which a command's processes inherit
GRACE = 0.5  # s between SIGTERM and SIGKILL
KILL_TIME = 2.0  # s after SIGKILL at which a process counts as one that cannot be ended


class ProcessId(NamedTuple):
    """A live process. With its start time, it is not taken for a later one with the same pid."""

    pid: int
    started: int  # clock ticks since the computer booted


def start_time(pid: int) -> int:
    """When a process began, as in `ProcessId.started`. 0 if there is no such process."""
    stat = _stat(str(pid))
    return int(stat[19]) if stat else 0


def find_processes(
    mark: str, session: int | None, known: Collection[ProcessId] = (), since: int = 0
) -> set[ProcessId]:
    """The live processes of a command, and their descendants.

    A process is the command's if it carries `mark`, shares a session with one that does, is in
    `session` or is `known`. The mark finds a process that has left the command's session, and the
    session finds one that has cleared its environment.

    Args:
        since: A `start_time`. Processes that began before are passed over, which is quicker.
    """
    table = [row for row in _process_table() if row[0].started >= since]
    marked = {its_session for process, _, its_session in table if _carries(process.pid, mark)}
    sessions = {session, *marked} - {os.getsid(0)}
    found = {each for each, _, its_session in table if its_session in sessions or each in known}
    while True:
        parents = {process.pid for process in found}
        if not (children := {process for process, parent, _ in table if parent in parents} - found):
            return found
        found |= children


def end_processes(mark: str, session: int | None) -> bool:
    """Send SIGTERM, and SIGKILL to those that outlast GRACE. True once none is left."""
    began, warned = time.monotonic(), set[ProcessId]()
    while alive := find_processes(mark, session, warned):
        waited = time.monotonic() - began
        if waited > GRACE + KILL_TIME:
            return False
        for process in alive if waited > GRACE else alive - warned:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        warned |= alive
        time.sleep(0.01)
    return True


def _process_table() -> Iterator[tuple[ProcessId, int, int]]:
    """Every live process but this one, with its parent and its session."""
    own = str(os.getpid())
    for pid in os.listdir("/proc"):  # noqa: PTH208
        if pid.isdigit() and pid != own:
            stat = _stat(pid)
            if stat and stat[0] not in b"ZX":
                yield ProcessId(int(pid), int(stat[19])), int(stat[1]), int(stat[3])


def _stat(pid: str) -> list[bytes]:
    """The fields of proc_pid_stat(5) from the third on, or none if the process has gone."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _carries(pid: int, mark: str) -> bool:
    return f"\0{MARK}={mark}\0".encode() in b"\0" + _read(f"/proc/{pid}/environ")


def _read(path: str) -> bytes:
    """Empty if the process has gone. Every trial reads many, and pathlib takes much longer."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return b"".join(iter(lambda: os.read(descriptor, 1 << 14), b""))
        finally:
            os.close(descriptor)
    return b""
