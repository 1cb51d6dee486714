"""A whole arm run from `init` on, on the stand-in, in one process and without ROS."""

from simulated_link import SimulatedLink

from wp_controller.cli.jobs import load_job
from wp_controller.rigs.trajectory_controller import simulated
from wp_controller.rigs.trajectory_controller.draft import draft_settings
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.session import Session


class SimulatedRig(simulated.SimulatedRig):
    """Engaged, over a link that can fail. `overrides` go on top of what `init` writes."""

    def __init__(self, robot, folder, joints=(), amplitude=0.3, **overrides):
        self.link, self.folder, file = SimulatedLink(robot), folder, folder / "arm.yaml"
        file.write_text(draft_settings(self.link.survey("/arm"), "/tuner", amplitude, joints))
        job = load_job(RosArguments("tuner", files=[str(file)], overrides=overrides))
        super().__init__(job, self.link)
        self.engaged(folder).__enter__()

    def tune(self):
        journal = Journal.create(self.folder, self.job.header())
        result = tune(Session(self.settings, self, journal), self.job.parameters)
        journal.append({"event": "end", "result": result})
        journal.close()
        return result
