"""The thread that owns the arm, so that its limits act whatever the main thread is doing."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from wp_controller.errors import Stopped
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog

T = TypeVar("T")
STUCK = 5.0  # s without a look at the arm after which the heartbeat stops


class _Dismissed(Stopped):
    """The main thread has no more work."""


class Worker:
    """Runs one task at a time, keeps watch between them, and rescues the arm on every way out."""

    def __init__(self, node: TunerNode, stop: ArmStop) -> None:
        self._node = node
        self._stop = stop
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._life: Future[None] = Future()
        self._dismissed = False
        self._looked = math.inf

    def check(self) -> None:
        """For the worker's own guard: raise Stopped if the run must end."""
        self._looked = time.monotonic()
        if self._dismissed:
            raise _Dismissed("the run ended")
        self._node.check()

    @contextmanager
    def running(self, watchdog: Watchdog) -> Iterator[None]:
        """What ended the worker is raised here too, once the arm has been left."""
        with ThreadPoolExecutor(1) as pool:
            self._life = pool.submit(self._work, watchdog)
            self._life.add_done_callback(lambda _: self._node.process.wake())
            try:
                yield
            finally:
                self._dismissed = True
                self._node.process.spin_until(self._life.done, math.inf)
                if not isinstance(self._life.exception(), _Dismissed):
                    self._life.result()

    def do(self, task: Callable[[], T]) -> T:
        """Have the worker run `task`, and serve the node meanwhile."""
        result: Future[T] = Future()
        self._tasks.put((task, result))
        self.wait(result.done)
        return result.result()

    def wait(self, until: Callable[[], object]) -> None:
        """Serve the node until `until()` holds. Raises whatever ends the worker before that."""
        self._node.process.spin_until(lambda: until() or self._life.done(), math.inf)
        if not until():
            self._life.result()

    def _work(self, watchdog: Watchdog) -> None:
        executor = self._stop.rescue.executor
        with watchdog.guarding(self._stop, self._vitals):
            while True:
                executor.wait(lambda: executor.caught_up and not self._tasks.empty())
                task, result = self._tasks.get()
                result.set_result(task())
                self._node.process.wake()

    def _vitals(self) -> None:
        if time.monotonic() - self._looked > STUCK:
            raise Stopped("the thread that watches the arm is stuck")
