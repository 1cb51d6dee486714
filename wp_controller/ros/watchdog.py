"""A process that makes the plant safe if the tuner dies or freezes.

It has a session of its own, so a signal to the tuner's process group, or a closed terminal, does
not reach it. It is no emergency stop: it needs this computer, ROS and the plant to be working.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from wp_controller.errors import Stopped
from wp_controller.ros.process import Process, ros_process
from wp_controller.ros.stop_action import StopAction
from wp_controller.tuning.progress import say

BEAT = 0.1  # s
SILENCE = 0.7  # s without a heartbeat after which the watchdog acts
OWN_PATIENCE = 4.0  # s for which the tuner tries, before it leaves the rest to the watchdog


class Watchdog:
    """The tuner's end. `make` must pickle, and give its topics by their full names."""

    def __init__(
        self,
        make: Callable[[Process], StopAction],
        patience: float,
        folder: Path,
        keep_open: Sequence[int] = (),
    ) -> None:
        self._pipe, theirs = Pipe()
        self._log = folder / "guardian.log"
        with theirs, self._log.open("a") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=(theirs.fileno(), *keep_open),
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._sending = threading.Lock()
        self._beaten: float | None = None  # when the last heartbeat that it answered was sent
        self._fault = ""
        self._vitals: Callable[[], None] | None = None
        self._send("make", (make, patience))
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    @property
    def ready(self) -> bool:
        """Whether it has reached the plant."""
        return self._beaten is not None

    def check(self) -> None:
        if self._silent:
            self._fault = self._fault or "the tuner or its watchdog froze"
        if self._fault:
            raise Stopped(self._fault)

    def has_acted(self) -> bool:
        """Whether it took over while the tuner was frozen."""
        with suppress(subprocess.TimeoutExpired):
            return self._silent and self._child.wait(1.0) == 0
        return False

    def tell(self, situation: object) -> None:
        self._send("situation", situation)

    @contextmanager
    def guarding(self, own: StopAction, vitals: Callable[[], None]) -> Iterator[None]:
        """On every way out, carry out `own`. If that fails, the watchdog keeps trying.

        There is no heartbeat while `vitals` raises, in case the main thread is too stuck to react.
        """
        self._vitals = vitals
        self._send("armed", True)
        cause = "the run ended"
        try:
            yield
        except Stopped as error:
            cause = str(error)
            raise
        finally:
            self._vitals = None
            slow = threading.Timer(1.0, say, ["Waiting for the plant to confirm that it is safe"])
            slow.start()
            safe = own.carry_out(OWN_PATIENCE)
            slow.cancel()
            if not safe:
                raise Stopped(
                    f"{cause}, and the plant has not confirmed that it is safe. "
                    f"The watchdog keeps trying for stop.patience; see {self._log}"
                )
            self._send("armed", False)

    def close(self) -> None:
        self._send("close", None)
        self._fault = self._fault or "the watchdog was dismissed"
        self._heart.join()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(2.0)

    @property
    def _silent(self) -> bool:
        return self._beaten is not None and time.monotonic() - self._beaten > SILENCE

    def _send(self, kind: str, content: object) -> None:
        with self._sending, suppress(OSError):  # the heartbeat reports a broken pipe
            self._pipe.send((kind, content))

    def _is_well(self) -> bool:
        with suppress(Exception):
            if vitals := self._vitals:
                vitals()
            return True
        return False

    def _beat(self) -> None:
        try:
            while True:
                self.check()
                if not self._is_well():
                    time.sleep(BEAT / 10)
                    continue
                sent = time.monotonic()
                self._send("beat", None)
                while not self._pipe.poll(BEAT):
                    self.check()
                if self._pipe.recv() or self.ready:
                    self.check()
                    self._beaten = sent if self.ready else time.monotonic()
                time.sleep(BEAT)
        except (EOFError, OSError):
            self._fault = self._fault or f"the watchdog has gone; see {self._log}"
        except Stopped:
            pass


def main() -> None:
    pipe = Connection(int(sys.argv[1]))
    _, (make, patience) = pipe.recv()
    name = f"_watchdog_{os.getpid()}"
    with ros_process(name, [], start_parameter_services=False, enable_rosout=False) as process:
        resort = make(process)
        if _listen(pipe, resort):
            pipe.close()
            safe = resort.carry_out(max(patience, 1.0))
            outcome = "the plant is safe" if safe else "the plant could not be reached"
            print(time.strftime("%F %T"), "The watchdog acted:", outcome, flush=True)


def _listen(pipe: Connection, resort: StopAction) -> bool:
    """Answer heartbeats until the tuner is gone. Returns whether it left the plant in its care."""
    armed = False
    with suppress(EOFError, OSError):
        while pipe.poll(SILENCE if armed else None):
            kind, content = pipe.recv()
            if kind == "close":
                break
            if kind == "beat":
                with suppress(OSError):  # messages that follow still count
                    pipe.send(resort.connected())
            elif kind == "armed":
                armed = content
            else:
                resort.situation = content
    return armed


if __name__ == "__main__":
    main()
