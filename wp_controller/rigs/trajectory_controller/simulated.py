"""The arm rig on a stand-in in this process. It needs no ROS, and runs as fast as it computes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wp_controller.errors import BadInput, refuse
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.link import OUTPUTS, ControllerState
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.survey import SURVEY_TIME, Survey
from wp_controller.rigs.trajectory_controller.trials import ArmTrials, with_originals
from wp_controller.sim.arm.goal import ERASE, GoalTolerances, Tolerance
from wp_controller.sim.arm.stand_in import StandIn
from wp_controller.sim.arm.trajectory import Point
from wp_controller.tuning.job import Job


class StandInLink:
    """A Link on which each `receive` is one control cycle. Time passes in no other way."""

    foreign_goal = False
    fault = ""

    def __init__(self, robot: StandIn) -> None:
        self.robot = robot
        self.tolerances: Sequence[float] = ()  # see Address.tolerances
        self._output = OUTPUTS[robot.parameters["command_interfaces"][0]]

    def survey(self, controller: str) -> Survey:
        """Watch the arm for a while. `controller` is the name to give to its controller."""
        robot = self.robot
        cycles = range(round(SURVEY_TIME / robot.period))
        states = [state for _ in cycles for state in self.receive()]
        joints = robot.controller.joints
        return Survey(controller, robot.parameters, joints, robot.urdf_text, states)

    def now(self) -> float:
        return self.robot.time

    def receive(self) -> list[ControllerState]:
        self.robot.step()
        if not (state := self.robot.controller_state()):
            return []
        reference = np.array([state.reference.positions, state.reference.velocities])
        error, (_, velocity, effort) = self.robot.controller.error, self.robot.measured
        sample = Sample(state.time, reference[0] - error[0], velocity, effort)
        output = np.array(getattr(state.output, self._output))
        times = state.reference.time, state.feedback.time
        return [ControllerState(sample, reference, error, output, *times)]

    def send(self, motion: Motion) -> Callable[[], bool | None]:
        joints = self.robot.controller.joints
        points = [Point(time, *knot) for time, knot in zip(motion.times, motion.knots, strict=True)]
        along = dict(zip(joints, map(Tolerance, self.tolerances), strict=True))
        at_the_end = dict.fromkeys(joints, Tolerance(ERASE, ERASE))
        goal = self.robot.send_goal(joints, points, GoalTolerances(along, at_the_end))
        return lambda: goal is not None

    def withdraw(self) -> None:
        """Every goal is answered at once, so there is none to withdraw."""

    def write(self, values: FloatValues) -> Callable[[], bool]:
        self.robot.set_parameters(values)
        return lambda: True

    def read(self, names: Iterable[str]) -> Callable[[], FloatValues | None]:
        values = {name: self.robot.parameters[name] for name in names}
        return lambda: values


class SimulatedRig(ArmTrials):
    """Makes the same checks and moves as a run on a real arm. `job` has what it found."""

    def __init__(self, job: Job[ArmSettings], link: StandInLink) -> None:
        settings = job.settings
        if settings.motion.payloads or settings.cost.source == "running_cost":
            raise BadInput("a rehearsal has nobody to change a payload or publish a running cost")
        survey = link.survey(settings.controller)
        refuse(findings.settings_problems(survey, settings, job.resumed))
        self.job = with_originals(job, survey)
        super().__init__(self.job, survey)
        link.tolerances = survey.tolerances(settings)
        self._link = link

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        self.arm = arm = Arm(Rescue(self._link, self.setup), self.route.path, lambda: None)
        arm.take_over(anywhere=self.job.resumed)
        arm.rehearse()
        yield
