"""Arm runs that format 1 stored go on, here on the stand-in and without ROS."""

import shutil
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from simulated_link import Bench

from wp_controller.cli import commands, main
from wp_controller.rigs.trajectory_controller.simulated import SimulatedRig, StandInLink
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.result import read_result

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")


def opened(job, start):
    rig = SimulatedRig(job, StandInLink(Bench().robot))
    return nullcontext((rig, rig.job))


def trials(folder):
    return [record for record in read_journal(folder) if record["event"] == "trial"]


@pytest.mark.parametrize("name", ["arm_stopped_learning", "arm_stopped_validating"])
def test_a_run_goes_on_from_its_best_values_and_validates_afresh(name, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "rig_class", lambda _: SimpleNamespace(opened=opened))
    folder = shutil.copytree(Path(__file__).parent / "format1" / name, tmp_path / name)
    history = trials(folder)
    assert main(["resume", str(folder), "--start"]) == 0
    result, fresh = read_result(folder), trials(folder)[len(history) :]
    assert trials(folder)[: len(history)] == history and result["improved"]
    best = [trial["best"] for trial in history if trial["phase"] == "learn"][-1]
    assert fresh[0]["values"] == pytest.approx(best, 0.25)
    before = [trial["cost"] for trial in fresh if trial["phase"] == "before"]
    assert len(before) >= 3 and result["cost_before"] == pytest.approx(np.mean(before))
