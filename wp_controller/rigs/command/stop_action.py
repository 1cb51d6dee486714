"""The rig's stop: end the command's processes, stop the plant, and put the originals back."""

from __future__ import annotations

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wp_controller.errors import Stopped
from wp_controller.rigs.command.backups import Backups
from wp_controller.rigs.command.processes import end_processes
from wp_controller.rigs.command.program import Command, Program
from wp_controller.tuning.stop_action import StopAction

if TYPE_CHECKING:
    from wp_controller.rigs.command.preparation import CommandJob
    from wp_controller.ros.process import Process

ANSWER_TIME = 2.0  # s that a service has to answer, in one attempt
COMMAND_TIME = 10.0  # s that the stop command may take, in one attempt
PAUSE = 0.25  # s between two attempts


@dataclass(frozen=True)
class StopPlan:
    """All that a stop needs to know. It pickles, for the watchdog."""

    mark: str  # the value of WP_RUN in the processes of the trials
    service: str  # by its full name, or empty
    command: Command | None
    originals: dict[str, Any]
    arrays: dict[tuple[str, str], list[Any]]  # see ParameterClient

    @classmethod
    def of(
        cls, job: CommandJob, process: Process | None, arrays: dict[tuple[str, str], list[Any]]
    ) -> StopPlan:
        """The plan for `job`. `process` is None on a computer without ROS."""
        service = job.settings.stop.service
        if process and service:
            service = process.node.resolve_service_name(service)
        command = job.settings.stop_command()
        return cls(job.robot["mark"], service, command, job.originals or {}, arrays)

    @property
    def needs_ros(self) -> bool:
        return bool(self.service or self.originals)


class RunCommand(StopAction):
    """Runs the user's stop command once. It confirms by its exit status of 0."""

    def __init__(self, command: Command, mark: str) -> None:
        self._command = command
        self._mark = mark

    def connected(self) -> bool:
        return True

    def carry_out(self, patience: float) -> bool:
        try:
            program = Program(self._command, self._mark, {})
        except OSError as error:
            self.problem = f"it cannot be run: {error}"
            return False
        limit = max(patience, COMMAND_TIME)
        with suppress(subprocess.TimeoutExpired):
            program.process.wait(limit)
            self.problem = f"it {program.failure()}"
            return not program.process.returncode
        end_processes(self._mark, program.process.pid)
        self.problem = f"it did not end within {limit:g} s"
        return False


class CommandStop(StopAction):
    """Ends the command's processes, stops the plant, and puts the original values back.

    Its `situation` is the session id of the command that is running, or None.
    """

    def __init__(self, process: Process | None, plan: StopPlan) -> None:
        self.plan = plan
        self._plant_stop: StopAction | None = None
        self.nodes = None
        if plan.command:
            self._plant_stop = RunCommand(plan.command, f"{plan.mark}-stop")
        if process:
            from wp_controller.rigs.command.live_values import LiveValues
            from wp_controller.ros.stop_action import CallService

            if plan.service:
                self._plant_stop = CallService(process, plan.service)
            if plan.originals:
                self.nodes = LiveValues(process, plan.originals, plan.arrays)

    def connected(self) -> bool:
        return all(part.connected() for part in (self._plant_stop, self.nodes) if part)

    def carry_out(self, patience: float) -> bool:
        """The backup goes only once everything is confirmed."""
        if safe := self.make_safe(patience):
            Backups(self.plan.originals).clear()
        return safe

    def make_safe(self, patience: float) -> bool:
        """Take the three steps, and repeat those that fail for `patience` seconds.

        A step that fails does not hold up the next. True once all three are confirmed.
        """
        deadline = time.monotonic() + patience
        steps = [self._end_command, self._stop_plant, self._restore]
        while failed := {step: problem for step in steps if (problem := step())}:
            self.problem = ", and ".join(failed.values())
            if time.monotonic() > deadline:
                return False
            if self._end_command not in failed:  # or else it may have driven the plant again
                steps = list(failed)
            time.sleep(PAUSE)
        return True

    def _end_command(self) -> str:
        ended = end_processes(self.plan.mark, self.situation)
        return "" if ended else "a process of the command cannot be ended"

    def _stop_plant(self) -> str:
        if not self._plant_stop or self._plant_stop.carry_out(ANSWER_TIME):
            return ""
        if self.plan.service:
            return f"{self.plan.service} has not reported success"
        return f"stop.command failed: {self._plant_stop.problem}"

    def _restore(self) -> str:
        try:
            problem = self.nodes.write(self.plan.originals, ANSWER_TIME) if self.nodes else ""
        except Stopped as error:
            problem = str(error)
        return problem and f"the original values are not back: {problem}"
