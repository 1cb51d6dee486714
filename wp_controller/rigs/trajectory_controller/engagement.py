"""The tuner in charge of an arm: from the take-over until the arm has been left safe."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.link import Setup
from wp_controller.rigs.trajectory_controller.ros_link import RosLink
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.rigs.trajectory_controller.worker import Worker
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.progress import say


@dataclass
class Engagement:
    """For the main thread. The arm keeps to `path`. A run has one `in_charge` for each payload."""

    node: TunerNode
    link: RosLink
    setup: Setup
    path: Motion
    watchdog: Watchdog
    folder: Path

    @property
    def rehearsal(self) -> Recording | None:
        """The recording of the last slow pass."""
        return self._arm.rehearsal

    @contextmanager
    def in_charge(self, anywhere: bool) -> Iterator[None]:
        """Wait for the start, and take over an arm at the path's start, or `anywhere` on it."""
        self.node.wait_for_start()
        say("Going through the motion slowly")
        stop, backup = ArmStop(self.link, self.setup), ParameterBackup(self.link.address.controller)
        self._worker = Worker(self.node, stop)
        self._arm = Arm(stop.rescue, self.path, self._worker.check)
        backup.write(self.folder, self.setup.originals)
        try:
            self.link.flush()
            self._arm.take_over(anywhere)
        except Stopped:
            backup.clear()
            raise
        stop.rescue.executor.before_sending = lambda: self.watchdog.tell(stop.rescue.situation)
        self.watchdog.tell(stop.rescue.situation)
        with self._worker.running(self.watchdog):
            self._worker.do(self._arm.rehearse)
            yield

    def try_values(
        self, values: FloatValues, command: Motion, probe: Motion | None
    ) -> tuple[Episode, float]:
        """See Arm.try_values. If a pause has been asked for, that comes first."""
        if not self.node.started:
            self.park()
            self.node.announce("paused")
            say(f"Paused under the original gains. To go on: {self.node.start_hint}")
            self._worker.wait(lambda: self.node.started)
            self.node.announce("running")
        return self._worker.do(partial(self._arm.try_values, values, command, probe))

    def park(self) -> None:
        """Go to the original values, at the start of the path."""
        self._worker.do(partial(self._arm.change, self.setup.originals))
