"""The `command` rig: set the values, run the command, and read the cost that it prints."""

from __future__ import annotations

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wp_controller.core.parameters import Value
from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import BadInput, Stopped, refuse
from wp_controller.rigs.command.backups import Backups
from wp_controller.rigs.command.cost import read_cost
from wp_controller.rigs.command.names import on_nodes
from wp_controller.rigs.command.output import keep_output
from wp_controller.rigs.command.preparation import CommandJob, command_problems, with_live_values
from wp_controller.rigs.command.processes import end_processes, find_processes
from wp_controller.rigs.command.program import Program
from wp_controller.rigs.command.stop_action import CommandStop, StopPlan
from wp_controller.rigs.command.without_ros import NoNode, has_ros
from wp_controller.ros.watchdog import OWN_PATIENCE, Watchdog
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Record
from wp_controller.tuning.rig import Rig

if TYPE_CHECKING:
    from wp_controller.ros.tuner_node import TunerNode


class CommandRig(Rig):
    """Runs a program for each trial, inside the tuner node.

    It also works on a computer without ROS, if no parameter and no stop service needs it.
    """

    def __init__(self, node: TunerNode | NoNode, job: CommandJob, locks: list[int]) -> None:
        self._node = node
        self._locks = locks
        self._settings = job.settings
        self._wake = node.wake if isinstance(node, NoNode) else node.process.wake
        self._failed_stop: Stopped | None = None
        self._groups = {p.group for p in job.parameters if p.group}
        job = replace(job, robot={"mark": secrets.token_hex(8)} | job.robot)
        arrays = {}
        if node.process and (names := list(on_nodes(job.old))):
            from wp_controller.rigs.command.live_values import client_for
            from wp_controller.rigs.command.survey import ParameterSurvey

            client = client_for(node.process, names)
            node.wait(lambda: not client.missing(), f"the parameters of {', '.join(client.nodes)}")
            job, problems = with_live_values(job, ParameterSurvey(client, names))
            refuse(problems)
            arrays = client.arrays
            self.identity = {"earlier": job.robot["earlier"]}
        self._stop = CommandStop(node.process, StopPlan.of(job, node.process, arrays))
        self.job = job

    @classmethod
    def inspect(cls, job: Job[Any]) -> list[str]:
        problems = command_problems(job.settings)
        if not job.settings.needs_ros:
            return problems
        from wp_controller.rigs.command.inspection import ros_problems

        return problems + ros_problems(job)

    @classmethod
    @contextmanager
    def opened(cls, job: Job[Any], start: bool) -> Iterator[tuple[Rig, Job[Any]]]:
        refuse(command_problems(job.settings))
        with ExitStack() as stack:
            node: TunerNode | NoNode
            if job.settings.needs_ros or has_ros():
                from wp_controller.ros.rig import tuner_node

                node = stack.enter_context(tuner_node(job, start))
            elif start:
                node = stack.enter_context(NoNode().taking_signals())
            else:
                raise BadInput("without ROS there is no ~/start service to wait for. Add --start")
            locks = stack.enter_context(Backups(p.name for p in job.parameters).locked())
            rig = cls(node, job, locks)
            yield rig, rig.job

    @classmethod
    def apply(
        cls, job: Job[Any], folder: Path, values: dict[str, Value] | None, force: bool
    ) -> None:
        from wp_controller.rigs.command.apply import apply_values

        apply_values(job, folder, values, force)

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        node, stop, plan = self._node, self._stop, self._stop.plan
        self._folder = folder
        make, patience = partial(CommandStop, plan=plan), self._settings.stop.patience
        with ExitStack() as stack:
            locks = [*self._locks, stack.enter_context(self._folder_lock())]
            self._watchdog = Watchdog(make, patience, folder, locks, plan.needs_ros)
            stack.enter_context(closing(self._watchdog))
            node.checks.append(self._watchdog.check)
            node.wait(stop.connected, f"the stop service {plan.service}" if plan.service else "")
            node.wait(lambda: self._watchdog.ready, "the watchdog to be ready")
            node.wait_for_start()
            if stop.nodes and (changed := stop.nodes.difference(plan.originals)):
                raise Stopped(f"{changed}: it was changed before the start")
            Backups(plan.originals).write(folder, plan.originals)
            # A tuner that thaws may have started a command after its watchdog had acted.
            stack.callback(lambda: end_processes(plan.mark, stop.situation))
            with self._watchdog.guarding(stop, node.check):
                if find_processes(plan.mark, None):
                    self._make_safe("the command of a run that was cut off was still running")
                yield

    def run(self, trial: Trial) -> Episode:
        self._raise_failed_stop()
        if not self._node.started:
            self._make_safe("a pause was asked for")
        self._node.wait_for_start()
        originals, nodes = self._stop.plan.originals, self._stop.nodes
        values = {n: type(originals[n])(v) for n, v in on_nodes(trial.values).items()}
        if nodes and (problem := nodes.write(values, check=self._node.check)):
            self._make_safe(problem)
            return Episode("invalid", reason=problem)
        self._node.check()
        program = self._launch(trial.id, trial.values | values)
        episode, left_processes = self._outcome(program)
        completed = episode.ending == "completed"
        if nodes and completed and (changed := nodes.difference(values, check=self._node.check)):
            episode = Episode("invalid", reason=f"after the trial, {changed}")
        if left_processes or episode.ending != "completed":
            try:
                self._make_safe(episode.reason or "the command left processes behind")
            except Stopped as error:  # the trial is journalled first, or `resume` would repeat it
                self._failed_stop = error
        if episode.ending == "completed":
            return episode
        file = keep_output(self._folder, trial.id, program)
        return replace(episode, reason=f"{episode.reason}; see {file}")

    def finish(self, values: dict[str, Value]) -> None:
        self._raise_failed_stop()

    def publish(self, record: Record, tally: Record) -> None:
        self._node.publish(record, tally)

    def _launch(self, number: int, values: dict[str, Value]) -> Program:
        variables = {"WP_VALUES": json.dumps(values), "WP_TRIAL": str(number)}
        try:
            program = Program(self._settings.trial_command(), self._stop.plan.mark, variables)
        except OSError as error:
            raise Stopped(f"the command cannot be run: {error}") from error
        self._note_session(program.process.pid)
        return program

    def _outcome(self, program: Program) -> tuple[Episode, bool]:
        """Wait for the command, and end its processes. Also says whether any had to be ended."""
        mark, session, timeout = self._stop.plan.mark, program.process.pid, self._settings.timeout
        program.when_ended(self._wake)
        in_time = self._node.wait(lambda: program.process.poll() is not None, timeout=timeout)
        left_processes = bool(find_processes(mark, session, since=program.started))
        if left_processes and not end_processes(mark, session):
            raise Stopped("a process of the command cannot be ended")
        self._note_session(None)
        failure = program.failure()
        episode = read_cost(program.stdout.last_line(), self._groups)
        if not in_time:
            failure = f"did not end within {timeout:g} s (trial_timeout)"
        if episode.ending == "tripped":
            return replace(episode, reason="the command reported a trip"), left_processes
        if failure:
            return Episode("invalid", reason=f"the command {failure}"), left_processes
        return episode, left_processes

    def _note_session(self, session: int | None) -> None:
        self._stop.situation = session
        self._watchdog.tell(session)

    def _make_safe(self, cause: str) -> None:
        if not self._stop.make_safe(OWN_PATIENCE):
            raise Stopped(f"{cause}, and then {self._stop.problem}")

    def _raise_failed_stop(self) -> None:
        if self._failed_stop:
            raise self._failed_stop

    @contextmanager
    def _folder_lock(self) -> Iterator[int]:
        """The watchdog shares it, so a resumed run waits until the last watchdog has finished."""
        descriptor = os.open(self._folder, os.O_RDONLY)

        def taken() -> bool:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            return False

        try:
            self._node.wait(taken, "this run's last watchdog to finish")
            yield descriptor
        finally:
            os.close(descriptor)
