"""The `ros2_control` rig: gains go to a trajectory controller as parameters, then a trajectory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode, Trial, scored
from wp_controller.errors import Stopped, refuse
from wp_controller.motion.cost import JointCost, mean_terms
from wp_controller.rigs.trajectory_controller import findings, gains
from wp_controller.rigs.trajectory_controller.apply import apply_values
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.backup import GainBackup
from wp_controller.rigs.trajectory_controller.inspection import Inspection
from wp_controller.rigs.trajectory_controller.ros_link import RosLink
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.rigs.trajectory_controller.worker import Worker
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import helper_process
from wp_controller.ros.receiver import Receiver
from wp_controller.ros.rig import RosRig
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.job import Job
from wp_controller.tuning.progress import say

MAX_GAP = 0.1  # s without a state, within a trial that is scored


class ArmRig(RosRig):
    """Surveys the arm when it is made. From the start on, a Worker's thread owns the arm."""

    cost_format = 2

    def __init__(self, node: TunerNode, job: Job[ArmSettings]) -> None:
        self._settings = settings = job.settings
        self._backup = GainBackup(settings.controller)
        self._lock = self._backup.lock()  # the watchdog shares it, so it outlives a killed tuner
        survey, self._link = _claim_arm(node, job)
        job = _with_originals(job, survey, self._backup)
        super().__init__(node, job)
        assert job.originals is not None

        names = [p.name for p in job.parameters]
        self.gains = [n for n in gains.named(settings.joints, gains.FEEDBACK) if n in names]
        self.margin = settings.margin
        self.needs_proof = not set(names) & survey.gains.keys()  # gains are seen to act
        self.identity = {
            "controller": settings.controller,
            "joints": list(settings.joints),
            "interface": survey.interface,
            "earlier": job.robot.get("earlier", []),
        }

        turns = survey.turns(settings.path())
        self._path = settings.path().shifted(turns)
        self._setup = survey.setup(settings, job.originals, names, turns)
        self._link.address = replace(self._link.address, tolerances=survey.tolerances(settings))
        self._stop = ArmStop(self._link, self._setup)
        self._worker = Worker(node, self._stop)
        self._arm = Arm(self._stop.rescue, self._path, self._worker.check)

        self._receiver = Receiver(node.process)
        self._running_cost = follow_running_cost(self._receiver, job)
        moving = np.compress(self._path.extent().speed > 0, settings.joints).tolist()
        judged = [*moving, *(p.group for p in job.parameters if p.group)]
        by_effort = survey.interface == "effort"
        self._cost = JointCost(settings.joints, settings.cost, settings.limits, by_effort, judged)

    @classmethod
    def inspect(cls, job: Job[ArmSettings]) -> list[str]:
        settings = job.settings
        with helper_process(job.arguments) as process:
            client = ParameterClient(process, settings.controller, [p.name for p in job.parameters])
            survey = Inspection(process, client, settings.joints).survey
        return findings.settings_problems(survey, settings, resumed=False)

    @classmethod
    def apply(
        cls, job: Job[ArmSettings], folder: Path, values: gains.Values | None, force: bool
    ) -> None:
        apply_values(job, folder, values, force)

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        node, link, rescue = self._node, self._link, self._stop.rescue
        make = partial(
            ArmStop.for_watchdog,
            address=link.address,
            setup=self._setup,
            arrays=link.parameters.arrays,
        )
        watchdog = Watchdog(make, self._settings.stop.patience, folder, [self._lock])
        node.checks += [watchdog.check, self._receiver.check]
        with closing(watchdog), self._receiver.running():
            node.wait(link.connected, f"{self._settings.controller}/follow_joint_trajectory")
            node.wait(lambda: watchdog.ready, "the watchdog to reach the controller")
            if costs := self._running_cost:
                node.wait(lambda: costs.heard, "a cost on running_cost")
            node.wait_for_start()
            say("Going through the motion slowly")
            self._backup.write(folder, self._setup.originals)
            try:
                link.flush()
                self._arm.take_over(anywhere=self.job.resumed)
            except Stopped:
                self._backup.clear()
                raise
            rescue.executor.before_sending = lambda: watchdog.tell(rescue.situation)
            watchdog.tell(rescue.situation)
            with self._worker.running(watchdog):
                self._worker.do(self._arm.rehearse)
                yield

    def run(self, trial: Trial) -> Episode:
        if not self._node.started:
            self._pause()
        episode, began = self._worker.do(partial(self._arm.try_values, trial.values, self._path))
        if episode.ending != "completed" or not episode.recording:
            return episode
        return replace(
            self._score(episode.recording, began, episode.strain), recording=episode.recording
        )

    def finish(self, values: dict[str, float]) -> None:
        self._worker.do(partial(self._arm.change, self._setup.originals))

    def _score(self, recording: Recording, began: float, strain: dict[str, float]) -> Episode:
        if np.diff([0, *recording.time, self._path.duration]).max() > MAX_GAP:
            return Episode("invalid", reason="part of controller_state was lost on its way")
        if not (costs := self._running_cost):
            return scored(self._cost(recording), strain)
        stamps = began + recording.time
        patience = self._settings.limits.stale_after
        self._node.process.spin_until(lambda: costs.latest >= stamps[-1], patience)
        if (rates := costs.during(stamps)) is None:
            return Episode("invalid", reason="running costs are missing or NaN")
        return scored(mean_terms(rates, stamps), strain)

    def _pause(self) -> None:
        self._worker.do(partial(self._arm.change, self._setup.originals))
        self._node.announce("paused")
        say(f"Paused under the original gains. To go on: {self._node.start_hint}")
        self._worker.wait(lambda: self._node.started)
        self._node.announce("running")


def _claim_arm(node: TunerNode, job: Job[ArmSettings]) -> tuple[Survey, RosLink]:
    settings = job.settings
    client = ParameterClient(node.process, settings.controller, [p.name for p in job.parameters])
    node.wait(lambda: not client.missing(), f"the parameters of {', '.join(client.nodes)}")
    found = Inspection(node.process, client, settings.joints, settings.limits.stale_after)
    node.check()
    refuse(findings.settings_problems(found.survey, settings, job.resumed))
    found.claim.stake()
    node.not_before = found.claim.sure_at

    def alone() -> None:
        if found.claim.contested:
            raise Stopped(f"another tuner is using {settings.controller}")

    node.checks.append(alone)
    return found.survey, found.link


def _with_originals(job: Job[ArmSettings], survey: Survey, backup: GainBackup) -> Job[ArmSettings]:
    """A run starts from the live values, whatever the file says, unless it has `start_from`."""
    originals = survey.gains | {p.name: survey.parameters[p.name] for p in job.parameters}
    if job.resumed:
        before = job.originals or {}
        changed = [name for name, value in originals.items() if before.get(name, value) != value]
        refuse([f"{name} has changed since this run began. Start a new run" for name in changed])
        refuse([f"{text}. Start a new run" for text in survey.differences(job.robot)])
        return replace(job, originals=originals)
    parameters = [
        p if job.settings.start_from else replace(p, start=originals[p.name])
        for p in job.parameters
    ]
    robot = survey.identity() | {"earlier": backup.earlier(originals)}
    return replace(job, parameters=parameters, originals=originals, robot=robot)
