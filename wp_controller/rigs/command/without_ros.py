"""What stands in for the tuner node on a computer without ROS."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from wp_controller.errors import Stopped
from wp_controller.tuning.journal import Record


def has_ros() -> bool:
    """Whether the tuner node can be started."""
    try:
        import_module("wp_controller.ros.tuner_node")
    except ImportError:
        return False
    return True


class NoNode:
    """The part of TunerNode that the rig uses. It has no services, so it is always started."""

    process = None
    started = True

    def __init__(self) -> None:
        self.checks: list[Callable[[], None]] = []
        self._signalled = ""
        self._woken = threading.Event()

    def wake(self) -> None:
        """Make `wait` look at its condition now. Any thread may call it."""
        self._woken.set()

    @contextmanager
    def taking_signals(self) -> Iterator[NoNode]:
        """A signal is only noted, so that none can cut a stop short."""
        with ExitStack() as stack:
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            yield self

    def check(self) -> None:
        """Raise Stopped if the run must stop."""
        if self._signalled:
            raise Stopped(f"it received {self._signalled}")
        for check in self.checks:
            check()

    def wait(self, until: Callable[[], object], what: str = "", timeout: float = math.inf) -> bool:
        """Whether `until()` came to hold within `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while True:
            self.check()
            if (done := bool(until())) or time.monotonic() >= deadline:
                return done
            self._woken.wait(0.02)
            self._woken.clear()

    def wait_for_start(self) -> None:
        self.check()

    def publish(self, record: Record, tally: Record) -> None:
        """Nobody listens."""

    def _on_signal(self, number: int, _frame: object) -> None:
        self._signalled = signal.Signals(number).name
