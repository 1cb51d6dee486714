"""The `ros2_control` rig: gains go to a trajectory controller as parameters, then a trajectory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from wp_controller.core.trial import Episode, Trial, Variant
from wp_controller.errors import Stopped, refuse
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.requirement import Margins
from wp_controller.learners.frequency_response.sampling import is_usable
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller import findings, gains
from wp_controller.rigs.trajectory_controller.apply import apply_values
from wp_controller.rigs.trajectory_controller.engagement import Engagement
from wp_controller.rigs.trajectory_controller.inspection import Inspection
from wp_controller.rigs.trajectory_controller.pid_loop import pid_loop, probe_motion
from wp_controller.rigs.trajectory_controller.ros_link import RosLink
from wp_controller.rigs.trajectory_controller.scoring import LOST, Scorer
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import helper_process
from wp_controller.ros.receiver import Receiver
from wp_controller.ros.rig import RosRig
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.corrector import corrected
from wp_controller.tuning.job import Job
from wp_controller.tuning.progress import say
from wp_controller.tuning.settings import CORRECTION, MEASURE


class ArmRig(RosRig):
    """Surveys the arm when it is made. From the start on, a Worker's thread owns the arm."""

    cost_format = 2

    def __init__(self, node: TunerNode, job: Job[ArmSettings]) -> None:
        self._settings = settings = job.settings
        self._backup = ParameterBackup(settings.controller)
        self._lock = self._backup.lock()  # the watchdog shares it, so it outlives a killed tuner
        survey, self._link = _claim_arm(node, job)
        job = _with_originals(job, survey, self._backup)
        super().__init__(node, job)
        assert job.originals is not None

        names = [p.name for p in job.parameters]
        self.margins = Margins(settings.margin, settings.phase_margin)
        self.needs_proof = not survey.gains.keys() & set(names)  # gains are seen to act
        self.identity = {
            "controller": settings.controller,
            "joints": list(settings.joints),
            "interface": survey.interface,
            "earlier": job.robot.get("earlier", []),
        }
        self.payloads = settings.motion.payloads
        self._payload = None if job.resumed and self.payloads[1:] else 0  # the one that is mounted

        turns = survey.turns(settings.path())
        self.route = settings.route.shifted(turns)
        if settings.method == CORRECTION:
            self.blank_correction = survey.blank_correction(settings)
        self._setup = survey.setup(settings, job.originals, names, turns)
        self._link.address = replace(self._link.address, tolerances=survey.tolerances(settings))

        self._receiver = Receiver(node.process)
        self._running_cost = follow_running_cost(self._receiver, job)
        self.cost_is_reported = self._running_cost is not None
        moving = np.compress(self.route.path.extent().speed > 0, settings.joints).tolist()
        judged = [*moving, *(p.group for p in job.parameters if p.group)]
        self._score = Scorer(settings, survey.interface, judged)
        self._loop = None
        if survey.uses_gains and (settings.method == MEASURE or not self.needs_proof):
            path, period = (
                self.route.varied(Variant()).path,
                job.robot.get("period", 1 / survey.rate),
            )
            self._loop = pid_loop(survey, settings, path, period, self._score.cost)

    @property
    def loop(self) -> PidLoop | None:
        loop, rehearsal = self._loop, self._arm.rehearsal
        usable = loop and rehearsal and is_usable(loop, rehearsal)
        return replace(loop, rehearsal=rehearsal) if loop and usable else loop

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
        node, link = self._node, self._link
        make = partial(
            ArmStop.for_watchdog,
            address=link.address,
            setup=self._setup,
            arrays=link.parameters.arrays,
        )
        watchdog = Watchdog(make, self._settings.stop.patience, folder, [self._lock])
        node.checks += [watchdog.check, self._receiver.check]
        self._arm = Engagement(node, link, self._setup, self.route.path, watchdog, folder)
        with closing(watchdog), self._receiver.running(), ExitStack() as self._charge:
            node.wait(link.connected, f"{self._settings.controller}/follow_joint_trajectory")
            node.wait(lambda: watchdog.ready, "the watchdog to reach the controller")
            if costs := self._running_cost:
                node.wait(lambda: costs.heard, "a cost on running_cost")
            if self._payload is not None:
                self._charge.enter_context(self._arm.in_charge(anywhere=self.job.resumed))
            yield

    def run(self, trial: Trial) -> Episode:
        if trial.variant.payload != self._payload:
            self._change_payload(trial.variant.payload)
        route = self.route.varied(trial.variant)
        command = corrected(route, trial.correction) if trial.correction else route.path
        loop, probe = self._loop, None
        if loop and trial.probe is not None:
            probe = probe_motion(loop, trial.probe, self._settings.joints)
        episode, began = self._arm.try_values(trial.values, command, probe)
        if episode.ending != "completed" or not (recording := episode.recording):
            return episode
        if loop and not trial.variant.held_out and not is_usable(loop, recording):
            return replace(episode, ending="invalid", reason=LOST)
        if trial.correction:  # the controller's reference was the command, and not what is wanted
            position, velocity, _ = route.path.along(recording.time).transpose(1, 0, 2)
            recording = replace(recording, reference_position=position, reference_velocity=velocity)
            episode = replace(episode, recording=recording)
        if not (costs := self._running_cost):
            return self._score(episode, route, None)
        stamps = began + recording.time
        patience = self._settings.limits.stale_after
        self._node.process.spin_until(lambda: costs.latest >= stamps[-1], patience)
        if (rates := costs.during(stamps)) is None:
            return replace(episode, ending="invalid", reason="running costs are missing or NaN")
        return self._score(episode, route, rates)

    def finish(self, values: dict[str, float]) -> None:
        if self._payload is not None:
            self._arm.park()

    def _change_payload(self, payload: int) -> None:
        """Let go of the arm meanwhile, so that the user's own program may move it."""
        self.finish({})
        self._charge.close()
        self._node.started = False
        say(f"Mount the payload {self.payloads[payload]}, and leave the arm on its path.")
        self._charge.enter_context(self._arm.in_charge(anywhere=True))
        self._payload = payload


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


def _with_originals(
    job: Job[ArmSettings], survey: Survey, backup: ParameterBackup
) -> Job[ArmSettings]:
    """A run starts from the live values, whatever the file says, unless it has `start_from`."""
    originals = survey.gains | {p.name: survey.parameters[p.name] for p in job.parameters}
    outline = job.settings.route.outline()
    if job.resumed:
        before = job.originals or {}
        changed = [name for name, value in originals.items() if before.get(name, value) != value]
        refuse([f"{name} has changed since this run began. Start a new run" for name in changed])
        refuse([f"{text}. Start a new run" for text in survey.differences(job.robot)])
        route = job.robot.get("route", outline)
        if len(route) != len(outline) or not np.allclose(route, outline, rtol=0, atol=1e-5):
            raise Stopped("a motion's file has changed since this run began. Start a new run")
        return replace(job, originals=originals)
    parameters = [
        p if job.settings.start_from else replace(p, start=originals[p.name])
        for p in job.parameters
    ]
    found = {"earlier": backup.earlier(originals), "route": outline, "period": 1 / survey.rate}
    robot = survey.identity() | found
    return replace(job, parameters=parameters, originals=originals, robot=robot)
