"""The `ros2_control` rig: gains go to a trajectory controller as parameters, then a trajectory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import Stopped, refuse
from wp_controller.motion.route import Route
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller import findings, gains
from wp_controller.rigs.trajectory_controller.apply import apply_values
from wp_controller.rigs.trajectory_controller.engagement import Engagement
from wp_controller.rigs.trajectory_controller.inspection import Inspection
from wp_controller.rigs.trajectory_controller.ros_link import RosLink
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.rigs.trajectory_controller.trials import ArmTrials, with_originals
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import helper_process
from wp_controller.ros.receiver import Receiver
from wp_controller.ros.rig import RosRig
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.job import Job
from wp_controller.tuning.progress import say


class ArmRig(RosRig, ArmTrials):
    """Surveys the arm when it is made. From the start on, a Worker's thread owns the arm."""

    arm: Engagement

    def __init__(self, node: TunerNode, job: Job[ArmSettings]) -> None:
        settings = job.settings
        backup = ParameterBackup(settings.controller)
        self._lock = backup.lock()  # the watchdog shares it, so it outlives a killed tuner
        survey, self._link = _claim_arm(node, job)
        job = with_originals(job, survey, backup.earlier(survey.parameters))
        RosRig.__init__(self, node, job)
        ArmTrials.__init__(self, job, survey)
        self._link.address = replace(self._link.address, tolerances=survey.tolerances(settings))
        self.payloads = settings.motion.payloads
        self._payload = None if job.resumed and self.payloads[1:] else 0  # the one that is mounted
        self._receiver = Receiver(node.process)
        self._running_cost = follow_running_cost(self._receiver, job)
        self.cost_is_reported = self._running_cost is not None

    @classmethod
    def inspect(cls, job: Job[ArmSettings]) -> list[str]:
        settings = job.settings
        with helper_process(job.arguments) as process:
            client = ParameterClient(process, settings.controller, [p.name for p in job.parameters])
            survey = Inspection(process, client, settings.joints).survey
        return findings.settings_problems(survey, settings, resumed=False)

    @classmethod
    def apply(
        cls, job: Job[ArmSettings], folder: Path, values: gains.FloatValues | None, force: bool
    ) -> None:
        apply_values(job, folder, values, force)

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        node, link = self._node, self._link
        make = partial(
            ArmStop.for_watchdog,
            address=link.address,
            setup=self.setup,
            arrays=link.parameters.arrays,
        )
        watchdog = Watchdog(make, self.settings.stop.patience, folder, [self._lock])
        node.checks += [watchdog.check, self._receiver.check]
        self.arm = Engagement(node, link, self.setup, self.route.path, watchdog, folder)
        with closing(watchdog), self._receiver.running(), ExitStack() as self._charge:
            node.wait(link.connected, f"{self.settings.controller}/follow_joint_trajectory")
            node.wait(lambda: watchdog.ready, "the watchdog to reach the controller")
            if costs := self._running_cost:
                node.wait(lambda: costs.heard, "a cost on running_cost")
            if self._payload is not None:
                self._charge.enter_context(self.arm.in_charge(anywhere=self.job.resumed))
            yield

    def run(self, trial: Trial) -> Episode:
        if trial.variant.payload != self._payload:
            self._change_payload(trial.variant.payload)
        return super().run(trial)

    def score(self, episode: Episode, route: Route, began: float) -> Episode:
        if not (costs := self._running_cost):
            return super().score(episode, route, began)
        assert episode.recording
        stamps = began + episode.recording.time
        patience = self.settings.limits.stale_after
        self._node.process.spin_until(lambda: costs.latest >= stamps[-1], patience)
        if (rates := costs.during(stamps)) is None:
            return replace(episode, ending="invalid", reason="running costs are missing or NaN")
        return self.scorer(episode, route, rates)

    def finish(self, values: dict[str, float]) -> None:
        if self._payload is not None:
            self.arm.park()

    def _change_payload(self, payload: int) -> None:
        """Let go of the arm meanwhile, so that the user's own program may move it."""
        self.finish({})
        self._charge.close()
        self._node.started = False
        say(f"Mount the payload {self.payloads[payload]}, and leave the arm on its path.")
        self._charge.enter_context(self.arm.in_charge(anywhere=True))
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
