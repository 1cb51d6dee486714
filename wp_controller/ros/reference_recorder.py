"""Listens to the reference in a trajectory controller's `controller_state`. It sends nothing."""

from __future__ import annotations

import math
import time
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from wp_controller.errors import Stopped
from wp_controller.motion.files.capture import MARGIN
from wp_controller.motion.files.sampled_path import MAX_DURATION, SampledPath, most_samples
from wp_controller.ros.control_msgs import JointTrajectoryControllerState
from wp_controller.ros.messages import seconds
from wp_controller.ros.process import DISCOVERY, Process
from wp_controller.ros.receiver import Receiver

DEPTH = 5000  # messages that are kept while this process is busy


class ReferenceRecorder:
    """Keeps each reference and its stamp. It forgets a long wait for the first move."""

    def __init__(self, process: Process, controller: str) -> None:
        self.topic = f"{controller}/controller_state"
        self._process = process
        self._joints: list[str] = []
        self._rows = array("d")  # the stamp in s and then each position, row after row
        self._moved = False
        self._ending = ""
        self._receiver = Receiver(process)
        self._receiver.subscribe(JointTrajectoryControllerState, self.topic, self._take, DEPTH)

    def record(self, duration: float | None, say: Callable[[str], None]) -> SampledPath:
        """The reference, from the first message until a signal comes, or for `duration` s."""
        self._listen(2 * DISCOVERY, lambda: self._rows)
        if not self._rows:
            raise Stopped(f"no reference came on {self.topic}. Is that controller active?")
        say(f"Recording {', '.join(self._joints)}. Run your program, then press Ctrl-C.")
        self._listen(duration or math.inf, lambda: self._ending)
        if self._ending:
            say(f"The recording ended, because {self._ending}.")
        if not self._moved:
            raise Stopped(f"the reference on {self.topic} did not move, so no file was written")
        table = np.array(self._rows).reshape(-1, 1 + len(self._joints))
        numbers = np.arange(len(table)) + 1
        return SampledPath(
            self._joints, table[:, 0], table[:, 1:], numbers, lambda k: f"{self.topic}, message {k}"
        )

    def _listen(self, duration: float, until: Callable[[], object]) -> None:
        deadline = time.monotonic() + duration
        while not (until() or self._process.signalled) and time.monotonic() < deadline:
            self._receiver.turn(0.05)
            self._receiver.check()
        for _ in range(DEPTH):  # what has come but is not yet taken
            if until() or not self._receiver.turn(0.0):
                break

    def _take(self, message: Any) -> None:
        positions, rows = array("d", message.reference.positions), self._rows
        stamp = seconds(message.header.stamp)
        if not positions or len(positions) != len(message.joint_names):
            return
        self._joints = self._joints or list(message.joint_names)
        width = 1 + len(self._joints)
        if list(message.joint_names) != self._joints:
            self._ending = "the controller's joints changed"
        elif rows and stamp < rows[-width]:
            self._ending = "the controller's clock went back"
        elif self._moved and (
            stamp - rows[0] > MAX_DURATION or len(rows) >= width * most_samples(width - 1)
        ):
            self._ending = "it is as long as a motion may be"
        elif not rows or stamp > rows[-width]:
            self._moved |= bool(rows) and positions != rows[1:width]
            rows.append(stamp)
            rows.extend(positions)
            while not self._moved and stamp - rows[0] > 2 * MARGIN:
                del rows[:width]
