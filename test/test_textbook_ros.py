"""One method for each kind of noise, with the tuner and the pendulum as ROS 2 processes."""

from pathlib import Path

import numpy as np
import pytest
from std_msgs.msg import Float64MultiArray

from wp_controller.cli.jobs import load_job
from wp_controller.cli.run import run_tuning
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.journal import Journal, run_folder

pytestmark = pytest.mark.ros

DEMO = Path(__file__).parent.parent / "config" / "pendulum.yaml"
SHORT = {"trials": 24, "motion.rest_time": 0.7}
COMMANDS = {
    "learning.sigma": 2.0,  # often past the command limit, and far past what counts as chatter
    "learning.step": "adam",
    "learning.learning_rate": 0.1,
    "learning.baseline_rate": 0.5,
}
NOISES = {
    "weights": {"method": "textbook_perturbation"},
    "commands": {"method": "episodic_reinforce", "learning.discount": 0.98, **COMMANDS},
    "continuing": {"method": "online_reinforce", **COMMANDS},
}


@pytest.mark.parametrize("noise", NOISES)
def test_it_learns_as_it_does_in_one_process(lab, noise):
    overrides = SHORT | NOISES[noise]
    sent = lab.collect(Float64MultiArray, "commands", lambda message: message.data[0])
    lab.pendulum(DEMO)
    tuner = lab.run(DEMO, parameters=overrides)

    words = [word for key, value in overrides.items() for word in ("-p", f"{key}:={value}")]
    job = load_job(RosArguments.parse("tuner", ["--ros-args", *words], DEMO))
    pendulum = Pendulum(RosArguments.parse("pendulum", [], DEMO).load(PendulumSettings))
    journal = Journal.create(run_folder(lab.folder / "local"), job.header())
    local = run_tuning(job, journal, PendulumRig(job.settings, job.policy, pendulum))
    tuner.ends(0)

    assert lab.result == local
    assert [t["cost"] for t in lab.trials()] == [t["cost"] for t in lab.trials(journal.folder)]
    assert local["improved"] and not local["tripped"]
    if noise != "weights":
        assert np.abs(sent).max() == job.settings.limits.command[0]
