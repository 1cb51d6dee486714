"""The `ros2_control` rig: gains go to a trajectory controller as parameters, then a trajectory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from wp_controller.arm import findings, gains
from wp_controller.arm.course import VALIDATION_RATE
from wp_controller.arm.ledger import Ledger
from wp_controller.arm.survey import Survey
from wp_controller.control.cost import score
from wp_controller.errors import Stopped
from wp_controller.loop.rig import Rig
from wp_controller.ros.arm import Arm
from wp_controller.ros.guardian import Guardian
from wp_controller.ros.pilot import Pilot, Tripped
from wp_controller.ros.pump import Pump
from wp_controller.ros.rescue import GuardianRescue, Originals
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.station import Station
from wp_controller.run.job import Job
from wp_controller.run.progress import say
from wp_controller.trial import Episode, Trial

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


class ArmRig(Rig):
    """`lock` is the Ledger's. The guardian shares it, so that it outlives a killed tuner."""

    def __init__(self, station: Station, job: Job, folder: Path, survey: Survey, lock: int) -> None:
        assert job.originals
        self._station, self._folder, self._survey, self._lock = station, folder, survey, lock
        self._settings = settings = job.settings
        self._resumed = job.resumed
        feedback = gains.named(settings.joints, gains.FEEDBACK)
        self.gains = [p.name for p in job.parameters if p.name in feedback]
        self._originals = Originals(
            survey.controller,
            station.node.resolve_topic_name("joint_states"),
            settings.joints,
            job.originals,
            [p.name for p in job.parameters],
            bool(survey.parameters.get("use_sim_time")),
        )
        self._pilot = Pilot(station, settings, self._originals)
        self._arm = Arm(self._pilot)
        self._pump = Pump(station.process)
        self._pump.subscribe(JointState, "joint_states", self._pilot.take, 200)
        self._pump.subscribe(Float64, SPEED_SCALING, _refuse_scaling, 1)
        self._costs = follow_running_cost(self._pump, job)
        moving = {joint for joint, path in settings.motion.waypoints.items() if np.ptp(path)}
        self._scored = [*moving, *(p.group for p in job.parameters if p.group)]
        for warning in findings.warnings(survey):
            say(f"Warning: {warning}")

    @contextmanager
    def engaged(self) -> Iterator[None]:
        station, pilot, originals = self._station, self._pilot, self._originals
        make = partial(GuardianRescue, originals=originals)
        guardian = Guardian(make, self._settings.stop.patience, self._folder, [self._lock])
        pilot.on_course = guardian.tell
        station.checks += [guardian.check, self._pump.check]
        with closing(guardian), self._pump.running():
            station.wait(pilot.rescue.connected, f"{originals.controller}/joint_trajectory")
            station.wait(lambda: guardian.ready, "the guardian to reach the controller")
            if costs := self._costs:
                station.wait(lambda: costs.heard, "a cost on running_cost")
            station.wait_for_start()
            station.wait(lambda: pilot.states.age < 0.1, originals.joint_states)
            station.checks.append(pilot.states.check)
            self._arm.make_ready(self._survey.continuous(originals.joints), self._resumed)
            ledger = Ledger(originals.controller)
            ledger.write(self._folder, originals.values)
            with guardian.guarding(pilot.rescue, station.check):
                try:
                    self._prepare(ledger)
                    yield
                finally:
                    if guardian.has_acted():  # its hold stands: our course is out of date
                        pilot.rescue.situation = None

    def run(self, trial: Trial, validating: bool = False) -> Episode:
        pilot, arm = self._pilot, self._arm
        if not self._station.started:
            self._pause()
        try:
            arm.change(trial.values)
            pilot.rearm()
            recording = arm.travel(VALIDATION_RATE if validating else 1.0)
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
        return score(recording, self._settings, costs, self._scored)

    def finish(self, values: dict[str, float]) -> None:
        self._arm.change(self._originals.values)

    def _prepare(self, ledger: Ledger) -> None:
        say("Going through the motion slowly")
        self._arm.take_over(sags=self._survey.interface == "effort")
        self._arm.rehearse()
        sag = self._pilot.course.sag.at(0)[0].tolist()
        ledger.write(self._folder, self._originals.values, sag)

    def _pause(self) -> None:
        self._arm.change(self._originals.values)
        pose = self._arm.position

        def resumed() -> bool:
            if np.abs(self._arm.position - pose).max() > DRIFT:
                self._pilot.stall()
            return self._station.started

        self._station.announce("paused")
        say(f"Paused under the original gains. To go on: {self._station.start_hint}")
        self._pilot.wait(resumed)
        self._station.announce("running")


def _refuse_scaling(message: Float64) -> None:
    if message.data < 99.5:
        raise Stopped(f"the robot runs at {message.data:g}% of its speed. Set its slider to 100%")
