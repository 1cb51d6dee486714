"""Run folders that 0.1.0 wrote. `NAME.resumed.json` is its result on resuming the folder NAME."""

import json
import math
import shutil
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from test_validation import Function

from wp_controller.cli import main
from wp_controller.cli.jobs import job_of_run
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.journal import Journal, read_journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.session import Session

FIXTURES = Path(__file__).parent / "format1"
FOLDERS = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def copy(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "run")


def trials(folder):
    return [record for record in read_journal(folder) if record["event"] == "trial"]


def result(folder):
    return json.loads((folder / "result.json").read_text())


def assert_ends_as_it_did(found, name):
    expected = json.loads((FIXTURES / f"{name}.resumed.json").read_text())
    for key in expected.keys() - {"format"}:
        assert found[key] == pytest.approx(expected[key], rel=1e-6), key


def controller_file(tmp_path, gains):
    file = tmp_path / "controllers.yaml"
    file.write_text(yaml.safe_dump({"/**/arm_controller": {"ros__parameters": gains}}))
    return file


@pytest.mark.parametrize("name", FOLDERS)
def test_it_reports(name, tmp_path):
    folder = copy(name, tmp_path)
    assert main(["report", str(folder)]) == 0
    page = (folder / "report.html").read_text()
    assert "<img" in page and all(parameter in page for parameter in trials(folder)[0]["values"])


def test_it_opens_with_settings_that_its_rig_ignored_and_that_are_refused_now(tmp_path):
    journal = copy("external_stopped_weight_perturbation", tmp_path) / "journal.jsonl"
    first, *rest = journal.read_text().splitlines(keepends=True)
    header = json.loads(first)
    header["settings"] |= {"cost.tracking": [2.0], "limits.effort": [5.0], "margin": 1.5}
    journal.write_text("".join([json.dumps(header), "\n", *rest]))
    assert job_of_run(journal.parent).settings.rig == "external"


def test_a_finished_arm_run_exports(tmp_path):
    folder = FIXTURES / "arm_finished"
    file = controller_file(tmp_path, result(folder)["start"])
    assert main(["export", str(folder), "--into", str(file), "--write"]) == 0
    (node,) = yaml.safe_load(file.read_text()).values()
    assert node["ros__parameters"] == result(folder)["values"] != result(folder)["start"]


def test_a_demos_gains_are_exported_only_by_force(tmp_path, capsys):
    folder = FIXTURES / "demo_arm_finished"
    file = controller_file(tmp_path, result(folder)["start"])
    words, before = ["export", str(folder), "--into", str(file), "--write"], file.read_text()
    assert main(words) == 2 and "simulated" in capsys.readouterr().err
    assert file.read_text() == before
    assert main([*words, "--force"]) == 0
    (node,) = yaml.safe_load(file.read_text()).values()
    assert node["ros__parameters"] == result(folder)["values"]


@pytest.mark.skipif(find_spec("gymnasium") is None, reason="needs Gymnasium")
def test_a_gymnasium_run_resumes_to_the_same_result(tmp_path):
    folder = copy("gymnasium_stopped", tmp_path)
    assert main(["resume", str(folder)]) == 0
    assert_ends_as_it_did(result(folder), "gymnasium_stopped")


@pytest.mark.ros
def test_an_external_run_resumes_to_the_same_result(lab):
    from test_external_rig import Plant

    name = "external_stopped_weight_perturbation"
    folder, plant = copy(name, lab.folder), Plant(lab)
    lab.cli("resume", folder, "--start").ends(0)
    assert_ends_as_it_did(result(folder), name)
    assert plant.keeps(result(folder)["values"].values())


def resumed(folder, make_rig):
    """The result of going on with a run in this process, on the rig `make_rig(job)`."""
    job, journal = job_of_run(folder), Journal.reopen(folder)
    with closing(journal):
        return tune(Session(job.settings, make_rig(job), journal), job.parameters, job.policy)


def test_a_fitted_run_resumes_to_the_same_result(tmp_path):
    def bowl(trial):
        return 0.1 + math.log(trial.values["kp"] / 40) ** 2 + math.log(trial.values["kd"] / 3) ** 2

    name = "external_stopped_fitted_perturbation"
    found = resumed(copy(name, tmp_path), lambda job: Function(bowl))
    assert_ends_as_it_did(found, name)


def test_the_pendulum_demo_resumes_to_an_improvement(tmp_path):
    folder, pendulum = copy("direct_stopped", tmp_path), Pendulum(PendulumSettings(goal=1.0))
    before = trials(folder)

    def make_rig(job):
        return PendulumRig(job.settings, job.policy, pendulum)

    found = resumed(folder, make_rig)
    assert found["improved"]
    assert trials(folder)[: len(before)] == before and found["trials"] > len(before)
