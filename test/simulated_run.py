"""A whole arm run from `init` on, on the stand-in, in one process and without ROS."""

from dataclasses import replace

from simulated_link import SimulatedLink

from wp_controller.cli.jobs import load_job
from wp_controller.learners.frequency_response.requirement import Margins
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.draft import draft
from wp_controller.rigs.trajectory_controller.draft_motion import proposed_motion
from wp_controller.rigs.trajectory_controller.pid_loop import pid_loop, probe_motion
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.scoring import Scorer
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session


class SimulatedRig(Rig):
    """Has the parts of ArmRig that need no ROS. `overrides` go on top of what `init` writes."""

    def __init__(self, robot, folder, joints=(), amplitude=0.3, **overrides):
        self.link = link = SimulatedLink(robot)
        states = [state for _ in range(round(0.7 / robot.period)) for state in link.receive()]
        survey = Survey("/arm", robot.parameters, robot.controller.joints, robot.urdf_text, states)
        joints, file = joints or survey.joints, folder / "arm.yaml"
        motion = proposed_motion(survey, joints, amplitude, [])
        file.write_text(draft(survey, motion, joints, False, "/tuner"))
        self.job = load_job(RosArguments("tuner", files=[str(file)], overrides=overrides))
        self.folder, self.settings = folder, self.job.settings
        settings, path = self.settings, self.settings.path()
        assert findings.settings_problems(survey, settings, resumed=False) == []
        names = [parameter.name for parameter in self.job.parameters]
        setup = survey.setup(settings, survey.gains, names, survey.turns(path))
        self.arm = Arm(Rescue(link, setup), path, lambda: None)
        self.identity = {"interface": survey.interface}
        self.margins = Margins(settings.margin, settings.phase_margin)
        self._score = Scorer(settings, survey.interface, joints)
        self.arm.take_over(anywhere=False)
        loop = pid_loop(survey, settings, path, 1 / survey.rate, self._score.cost)
        self._loop = replace(loop, rehearsal=self.arm.rehearse())

    @property
    def loop(self):
        return self._loop

    def run(self, trial):
        route, probe = self.settings.route, trial.probe
        probe = None if probe is None else probe_motion(self.loop, probe, self.settings.joints)
        episode, _ = self.arm.try_values(trial.values, route.path, probe)
        return self._score(episode, route, None) if episode.ending == "completed" else episode

    def tune(self):
        journal = Journal.create(self.folder, self.job.header())
        result = tune(Session(self.settings, self, journal), self.job.parameters)
        journal.append({"event": "end", "result": result})
        journal.close()
        return result
