"""The `ros2_control` rig: gains go to a trajectory controller as parameters, then a trajectory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import Stopped, refuse
from wp_controller.motion.cost import score
from wp_controller.rigs.trajectory_controller import findings, gains
from wp_controller.rigs.trajectory_controller.apply import put
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.backup import GainBackup
from wp_controller.rigs.trajectory_controller.claim import Claim
from wp_controller.rigs.trajectory_controller.controller import Controller
from wp_controller.rigs.trajectory_controller.executor import Executor, Tripped
from wp_controller.rigs.trajectory_controller.inspection import look, survey
from wp_controller.rigs.trajectory_controller.rescue import Originals, WatchdogRescue
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.ros.process import helper_process
from wp_controller.ros.receiver import Receiver
from wp_controller.ros.rig import RosRig
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.job import Job
from wp_controller.tuning.progress import say

SPEED_SCALING = "speed_scaling_state_broadcaster/speed_scaling"  # a UR's slider, in percent
DRIFT = 0.02  # rad that a paused arm may move


def with_originals(job: Job, survey: Survey) -> Job:
    """A run starts from the live values, whatever the file says, unless it has `start_from`."""
    originals = survey.gains | {p.name: survey.parameters[p.name] for p in job.parameters}
    if job.resumed and job.originals:
        if changed := [
            name for name, value in originals.items() if job.originals.get(name) != value
        ]:
            raise Stopped(f"{changed[0]} has changed since this run began. Start a new run")
        return job
    parameters = [
        p if job.settings.start_from else replace(p, start=originals[p.name])
        for p in job.parameters
    ]
    return replace(job, parameters=parameters, originals=originals)


class ArmRig(RosRig):
    """`lock` is the GainBackup's. The watchdog shares it, so that it outlives a killed tuner."""

    needs_proof = True

    def __init__(self, node: TunerNode, job: Job[Any]) -> None:
        self._lock = GainBackup(job.settings.controller).lock()
        self._survey = survey = _claim_arm(node, job)
        job = with_originals(job, survey)
        super().__init__(node, job)
        assert job.originals
        self.margin = job.settings.margin
        self.identity = {"controller": job.settings.controller}
        self._settings = settings = job.settings
        self._resumed = job.resumed
        feedback = gains.named(settings.joints, gains.FEEDBACK)
        self.gains = [p.name for p in job.parameters if p.name in feedback]
        self._originals = Originals(
            survey.controller,
            node.ros.resolve_topic_name("joint_states"),
            settings.joints,
            job.originals,
            [p.name for p in job.parameters],
            bool(survey.parameters.get("use_sim_time")),
        )
        self._pilot = Executor(node, settings, self._originals)
        self._arm = Arm(self._pilot)
        self._receiver = Receiver(node.process)
        self._receiver.subscribe(JointState, "joint_states", self._pilot.take, 200)
        self._receiver.subscribe(Float64, SPEED_SCALING, _refuse_scaling, 1)
        self._costs = follow_running_cost(self._receiver, job)
        moving = {joint for joint, path in settings.motion.waypoints.items() if np.ptp(path)}
        self._scored = [*moving, *(p.group for p in job.parameters if p.group)]
        for warning in findings.warnings(survey):
            say(f"Warning: {warning}")

    @classmethod
    def inspect(cls, job: Job[Any]) -> list[str]:
        with helper_process(job.arguments) as process:
            found = look(process, job.settings.controller, [p.name for p in job.parameters])
        return findings.problems(found, job.settings)

    @classmethod
    def apply(cls, job: Job[Any], values: dict[str, float] | None, force: bool) -> None:
        assert job.originals
        put(job, values or job.originals)

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        self._folder = folder
        node, pilot, originals = self._node, self._pilot, self._originals
        make = partial(WatchdogRescue, originals=originals)
        watchdog = Watchdog(make, self._settings.stop.patience, self._folder, [self._lock])
        pilot.on_course = watchdog.tell
        node.checks += [watchdog.check, self._receiver.check]
        with closing(watchdog), self._receiver.running():
            node.wait(pilot.rescue.connected, f"{originals.controller}/joint_trajectory")
            node.wait(lambda: watchdog.ready, "the watchdog to reach the controller")
            if costs := self._costs:
                node.wait(lambda: costs.heard, "a cost on running_cost")
            node.wait_for_start()
            node.wait(lambda: pilot.states.age < 0.1, originals.joint_states)
            node.checks.append(pilot.states.check)
            self._arm.make_ready(self._survey.continuous(originals.joints), self._resumed)
            backup = GainBackup(originals.controller)
            backup.write(self._folder, originals.values)
            with watchdog.guarding(pilot.rescue, node.check):
                try:
                    self._prepare(backup)
                    yield
                finally:
                    if watchdog.has_acted():  # its hold stands: our course is out of date
                        pilot.rescue.situation = None

    def run(self, trial: Trial) -> Episode:
        pilot, arm = self._pilot, self._arm
        if not self._node.started:
            self._pause()
        try:
            arm.change(trial.values)
            pilot.rearm()
            recording = arm.travel(1.0)
        except Tripped as tripped:
            strain = dict(zip(self._settings.joints, pilot.watch.strain.tolist(), strict=True))
            trip, timely = tripped.trip, pilot.timely
            pilot.halt()
            arm.come_back()
            if not timely:
                return Episode("invalid", reason=f"the trajectory may have come late, and {trip}")
            return Episode("tripped", strain=strain, blamed=trip.joint, reason=str(trip))
        if not pilot.timely:
            return Episode("invalid", reason="the trajectory may have come late")
        if costs := self._costs:
            deadline = pilot.now + self._settings.limits.stale_after
            pilot.wait(lambda: costs.latest >= recording.times[-1] or pilot.now > deadline)
        return score(recording, self._settings.joints, self._settings.cost, costs, self._scored)

    def finish(self, values: dict[str, float]) -> None:
        self._arm.change(self._originals.values)

    def _prepare(self, backup: GainBackup) -> None:
        say("Going through the motion slowly")
        self._arm.take_over(sags=self._survey.interface == "effort")
        self._arm.rehearse()
        sag = self._pilot.course.sag.at(0)[0].tolist()
        backup.write(self._folder, self._originals.values, sag)

    def _pause(self) -> None:
        self._arm.change(self._originals.values)
        pose = self._arm.position

        def resumed() -> bool:
            if np.abs(self._arm.position - pose).max() > DRIFT:
                self._pilot.stall()
            return self._node.started

        self._node.announce("paused")
        say(f"Paused under the original gains. To go on: {self._node.start_hint}")
        self._pilot.wait(resumed)
        self._node.announce("running")


def _claim_arm(node: TunerNode, job: Job[Any]) -> Survey:
    process, name = node.process, job.settings.controller
    controller = Controller(process, name, [p.name for p in job.parameters])
    claim = Claim(process, name)
    node.wait(lambda: not controller.missing(), f"the parameters of {', '.join(controller.nodes)}")
    found = survey(process, controller, claim)
    refuse(findings.problems(found, job.settings, job.resumed))
    claim.stake()
    node.not_before = claim.sure_at

    def alone() -> None:
        if claim.contested:
            raise Stopped(f"another tuner is using {name}")

    node.checks.append(alone)
    return found


def _refuse_scaling(message: Float64) -> None:
    if message.data < 99.5:
        raise Stopped(f"the robot runs at {message.data:g}% of its speed. Set its slider to 100%")
