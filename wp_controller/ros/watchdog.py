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
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from wp_controller.errors import BadInput, Stopped
from wp_controller.tuning.progress import say
from wp_controller.tuning.stop_action import StopAction

BEAT = 0.1  # s
SILENCE = 0.7  # s without a heartbeat after which the watchdog acts,
TIMEOUT = "WP_CONTROLLER_WATCHDOG_TIMEOUT"  # unless this environment variable says otherwise
UNANSWERED = 4  # times as long without an answer, after which the watchdog counts as frozen
UNCONFIRMED = 3  # the watchdog's exit status if it could not make the plant safe
OWN_PATIENCE = 4.0  # s for which the tuner tries, before it leaves the rest to the watchdog


class Watchdog:
    """The tuner's end. `make` must pickle, and give its topics by their full names.

    `make` is given the watchdog's ROS Process. Unless `with_ros`, it is given None, and neither
    end imports ROS.
    """

    def __init__(
        self,
        make: Callable[[Any], StopAction],
        patience: float,
        folder: Path,
        keep_open: Sequence[int] = (),
        with_ros: bool = True,
    ) -> None:
        self._silence = _silence()
        self._pipe, theirs = Pipe()
        self._patience = patience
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
        self.ready = False  # it has reached the plant
        self._armed = self._dismissed = False
        self._lapsed = False  # the heartbeat stopped for so long that it may have taken over
        self._fed = time.monotonic()
        self._unanswered = 0  # heartbeats
        self._fault = ""
        self._vitals: Callable[[], None] | None = None
        self._send("make", (make, patience, self._silence, with_ros))
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def check(self) -> None:
        """Raise Stopped if it cannot be relied on, or may have taken over."""
        if self._has_lapsed():
            raise Stopped(f"this process froze for {self._silence:g} s, so its watchdog took over")
        if self._fault:
            raise Stopped(self._fault)

    def tell(self, situation: object) -> None:
        """Give the watchdog's StopAction what it must know if it has to act."""
        self._send("situation", situation)

    @contextmanager
    def guarding(self, own: StopAction, vitals: Callable[[], None]) -> Iterator[None]:
        """On every way out, carry out `own`. If that fails, the watchdog keeps trying.

        There is no heartbeat while `vitals` raises, in case the main thread is too stuck to react.
        """
        self._vitals = vitals
        self._fed, self._armed = time.monotonic(), True
        self._send("armed", True)
        cause = "the run ended"
        try:
            yield
        except Stopped as error:
            cause = str(error)
            raise
        finally:
            self._vitals = None
            slow = threading.Timer(2.0, say, ["Waiting for the plant to confirm that it is safe"])
            slow.daemon = True
            slow.start()
            problem = self._make_safe(own)
            slow.cancel()
            self._armed = False
            if problem:
                self._send("close", None)
                raise Stopped(
                    f"{cause}. The plant has NOT confirmed that it is safe: {problem}. "
                    f"The watchdog keeps trying for {self._patience:g} s; see {self._log}"
                )
            self._send("armed", False)

    def close(self) -> None:
        """Dismiss the watchdog, unless it still has a plant to make safe."""
        self._send("close", None)
        self._dismissed = True
        self._heart.join()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(2.0)

    def _make_safe(self, own: StopAction) -> str:
        """What could not be confirmed, if anything. Only one of the two processes ever acts."""
        if self._has_lapsed():
            self._send("close", None)
            try:
                status = self._child.wait(OWN_PATIENCE)
            except subprocess.TimeoutExpired:
                return "the watchdog is still at work"
            if status in (0, UNCONFIRMED):
                return "the watchdog has given up" if status else ""
        return "" if own.carry_out(OWN_PATIENCE) else own.problem

    def _has_lapsed(self) -> bool:
        late = time.monotonic() - self._fed > self._silence - BEAT / 2
        self._lapsed |= self._armed and not self._fault and late
        return self._lapsed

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
            while not (self._dismissed or self._has_lapsed()):
                while self._pipe.poll():
                    self.ready |= self._pipe.recv()
                    self._unanswered = 0
                if self.ready and self._unanswered * BEAT > UNANSWERED * self._silence:
                    self._fault = "the watchdog froze"
                elif self._is_well():
                    self._fed = time.monotonic()
                    self._unanswered += 1
                    self._send("beat", None)
                time.sleep(BEAT)
        except (EOFError, OSError):
            self._has_lapsed()  # a watchdog that takes over closes the pipe too
            self._fault = self._fault or f"the watchdog has gone; see {self._log}"


def main() -> int:
    """The watchdog's process. Its one argument is the descriptor of the pipe to the tuner."""
    pipe = Connection(int(sys.argv[1]))
    _, (make, patience, silence, with_ros) = pipe.recv()
    with _hidden_node() if with_ros else nullcontext() as process:
        action = make(process)
        if not _listen(pipe, action, silence):
            return 0
        pipe.close()
        safe = action.carry_out(max(patience, 1.0))
        outcome = "the plant is safe" if safe else f"it could NOT confirm a stop: {action.problem}"
        print(time.strftime("%F %T"), "The watchdog acted:", outcome, flush=True)
        return 0 if safe else UNCONFIRMED


def _silence() -> float:
    text = os.environ.get(TIMEOUT) or str(SILENCE)
    with suppress(ValueError):
        if 3 * BEAT < float(text) <= 60:
            return float(text)
    raise BadInput(f"{TIMEOUT} must be above {3 * BEAT:g} and at most 60 (s), not {text!r}")


def _hidden_node() -> AbstractContextManager[Any]:
    from wp_controller.ros.process import ros_process

    name = f"_watchdog_{os.getpid()}"
    return ros_process(name, [], start_parameter_services=False, enable_rosout=False)


def _listen(pipe: Connection, action: StopAction, silence: float) -> bool:
    """Answer heartbeats until the tuner is gone. Returns whether it left the plant in its care."""
    armed = False
    with suppress(EOFError, OSError):
        while pipe.poll(silence if armed else None):
            kind, content = pipe.recv()
            if kind == "close":
                break
            if kind == "beat":
                with suppress(OSError):  # messages that follow still count
                    pipe.send(action.connected())
            elif kind == "armed":
                armed = content
            else:
                action.situation = content
    return armed


if __name__ == "__main__":
    sys.exit(main())
