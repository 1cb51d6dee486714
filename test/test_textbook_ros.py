"""The pendulum in lock-step: as ROS 2 processes, it gives the numbers of a run in one process."""

from pathlib import Path

import numpy as np
import pytest
from rig_bench import run

from wp_controller.cli.jobs import load_job
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.journal import Journal, read_journal, run_folder
from wp_controller.tuning.loop import tune
from wp_controller.tuning.recordings import load_recording, recording_path
from wp_controller.tuning.session import Session

DEMO = Path(__file__).parent.parent / "config" / "pendulum.yaml"
SHORT = {"trials": 6, "motion.rest_time": 0.3, "limits.stale_after": 600.0}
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


def in_one_process(folder, overrides):
    """The result of the demo with `overrides`, and the cost of each trial."""
    job = load_job(RosArguments("tuner", files=[str(DEMO)], overrides=overrides))
    pendulum = Pendulum(RosArguments.parse("pendulum", [], DEMO).load(PendulumSettings))
    journal = Journal.create(run_folder(folder / "local"), job.header())
    session = Session(job.settings, PendulumRig(job.settings, job.policy, pendulum), journal)
    result = tune(session, job.parameters, job.policy)
    journal.close()
    return result, [r["cost"] for r in read_journal(journal.folder) if r["event"] == "trial"]


def test_the_demo_cuts_the_cost_fivefold(tmp_path):
    result, _ = in_one_process(tmp_path, {})
    assert result["cost_before"] > 5 * result["cost_after"] and result["trials"] <= 60


@pytest.mark.parametrize("noise", NOISES)
def test_each_kind_of_noise_improves_the_gains(tmp_path, noise):
    result, _ = in_one_process(tmp_path, {"trials": 24, "motion.rest_time": 0.7} | NOISES[noise])
    assert result["improved"] and not result["tripped"]


@pytest.mark.ros
def test_the_demo_gives_those_numbers_although_zenoh_is_asked_for_and_there_is_no_compiler(lab):
    cache = lab.folder / "cache"
    changes = {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp", "PATH": "", "XDG_CACHE_HOME": str(cache)}
    words = [word for key, value in SHORT.items() for word in ("-p", f"{key}:={value}")]
    demo = f"['demo', '--out', 'run', '--ros-args', *{words}]"  # without the Lab's namespace
    process = lab.python(
        "-c", f"from wp_controller.cli import main; exit(main({demo}))", env=changes
    )
    result, costs = in_one_process(lab.folder, SHORT)
    process.ends(0, "Report in")

    assert lab.result == result | {"simulated": True}
    assert [trial["cost"] for trial in lab.trials()] == costs and len(costs) > 3
    assert (lab.out / "report.html").exists() and not (cache / "wp_controller").exists()
    assert not lab.processes()


@pytest.mark.ros
@pytest.mark.parametrize("noise", ["commands", "continuing"])
def test_noise_on_the_commands_gives_those_numbers(lab, noise):
    lab.pendulum(DEMO)
    overrides = SHORT | NOISES[noise] | {"learning.sigma": 3.0, "trials": 11}
    tuner = run(lab, DEMO, parameters=overrides)
    result, costs = in_one_process(lab.folder, overrides)
    tuner.ends(0)

    assert lab.result == result and result["learned"] != result["start"]
    assert [trial["cost"] for trial in lab.trials()] == costs
    sent = [load_recording(recording_path(lab.out, t["id"])).command for t in lab.trials()]
    assert np.abs(np.concatenate(sent)).max() == 5.0  # limits.command
