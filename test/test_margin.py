"""Whole runs on the stand-in, whose margins are checked against where it really goes unstable."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_link import JOINTS, SOFT, URDF
from simulated_run import SimulatedRig

from wp_controller import Trial, Tuner, design_probe, measure
from wp_controller.report import write_report
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.tuning.journal import Journal, read_journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.session import Session
from wp_controller.tuning.summary import summary

VELOCITY = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 3.0), ("d", 0.0))}
VELOCITY |= {"command_interfaces": ["velocity"]}
HUMBLE = {"update_rate": 500, "state_publish_rate": 100.0}


def stand_in(parameters=(), **sim):
    return StandIn(SimSettings(**{"urdf": URDF, "pose": (0.0, 0.3)} | sim), SOFT | dict(parameters))


def oscillates(robot, values, decibels):
    """With next to no friction, which would hide a slow growth."""
    robot.set_parameters({name: value * 10 ** (decibels / 20) for name, value in values.items()})
    robot.arm.set_friction(0.02)
    speeds = [robot.step() or robot.arm.velocity.copy() for _ in range(round(3 / robot.period))]
    return np.std(speeds[-round(0.5 / robot.period) :], axis=0).max() > 0.05


def least(result, key):
    return min(joint[key] for joint in result["margins"].values())


@pytest.mark.parametrize(
    "parameters, sim, loss",
    [({}, {}, 0.0), ({}, {"delay": 2}, 0.2), (HUMBLE, {"distribution": "humble"}, 0.0)],
    ids=["plain", "late and lossy", "a fifth of the states"],
)
def test_a_default_run_is_short_and_its_margin_is_real(tmp_path, parameters, sim, loss):
    rig = SimulatedRig(stand_in(parameters, **sim), tmp_path)
    rig.link.loss = loss
    result = rig.tune()
    assert result["improved"] and result["trials"] <= 14 and not result["tripped"]
    assert least(result, "gain_db") > 5.9 and least(result, "phase_deg") > 29.5
    margin = least(result, "gain_db")
    assert not oscillates(stand_in(parameters, **sim), result["values"], margin - 2)
    assert oscillates(stand_in(parameters, **sim), result["values"], margin + 3)
    page = write_report(tmp_path).read_text()
    assert "Bode plot of elbow" in page and "within the joint limits" in page


def test_the_result_of_a_method_that_does_not_probe_is_lowered_to_the_margins(tmp_path):
    result = SimulatedRig(stand_in(), tmp_path, method="fitted_perturbation", trials=26).tune()
    learned = [record["best"] for record in read_journal(tmp_path) if "best" in record][-1]
    assert result["improved"] and result["trials_by_phase"]["margin"] == 2
    assert result["values"]["gains.elbow.p"] < learned["gains.elbow.p"]
    assert least(result, "phase_deg") > 29.5 and not oscillates(stand_in(), result["values"], 5.5)


@pytest.mark.parametrize(
    "method, trials", [("frequency_response", 20), ("fitted_perturbation", 16)]
)
def test_a_run_that_gets_more_trials_has_its_margins_checked_afresh(tmp_path, method, trials):
    rig = SimulatedRig(stand_in(), tmp_path, method=method, trials=trials)
    first = rig.tune()
    settings = replace(rig.settings, trials=first["trials"] + 13)
    journal = Journal.reopen(tmp_path, {"trials": settings.trials, "afresh": True})
    result = tune(Session(settings, rig, journal), rig.job.parameters)
    journal.close()
    before, after = first["trials_by_phase"], result["trials_by_phase"]
    assert after["learn"] > before["learn"] and after["after"] >= before["after"] + 3
    assert after.get("margin", 0) == 2 * before.get("margin", 0)
    assert result["improved"] and result["margins_kept"]


def test_a_tuner_with_a_loop_is_saved_with_its_open_probe(tmp_path):
    rig = SimulatedRig(stand_in(), tmp_path)
    tuner = Tuner(rig.job.parameters, loop=rig.loop, margin=3)
    tuner.tell_episode(tuner.ask(), rig.run(tuner.ask()))
    trial = tuner.ask()
    tuner.save(tmp_path / "tuner.json")
    loaded, episode = Tuner.load(tmp_path / "tuner.json", loop=rig.loop), rig.run(trial)
    assert trial.probe is not None and np.array_equal(loaded.ask().probe, trial.probe)
    for each in (tuner, loaded):
        each.tell_episode(trial, episode)
    assert loaded.best() == pytest.approx(tuner.best())


def test_gains_are_not_handed_over_if_the_bounds_rule_the_margins_out(tmp_path):
    floors = {f"parameters.{name}.lower": value for name, value in SOFT.items()}
    result = SimulatedRig(stand_in(), tmp_path, margin=30.0, **floors).tune()
    assert not result["improved"] and "margins of 30 times" in result["reason"]


def test_present_gains_that_lack_the_margins_are_called_out(tmp_path):
    result = SimulatedRig(stand_in(delay=5), tmp_path).tune()
    assert not result["improved"] and not result["margins_kept"] and not result["tripped"]
    assert "cost more" in summary(result) and "`learned` in result.json" in summary(result)


def test_a_stall_of_the_simulator_does_not_spoil_a_measurement(tmp_path):
    rig = SimulatedRig(stand_in(), tmp_path)
    whole = rig.run(Trial(0, SOFT, probe=design_probe(rig.loop, SOFT))).recording
    stalled = replace(whole, time=whole.time + 0.04 * (whole.time > 0.4))
    before, after = (measure(rig.loop, SOFT, [one]).joints["elbow"] for one in (whole, stalled))
    assert after.gain_db == pytest.approx(before.gain_db, abs=1)


def test_under_velocity_commands_it_beats_a_feed_forward_of_one(tmp_path):
    rig = SimulatedRig(stand_in(VELOCITY), tmp_path)
    result = rig.tune()
    ones = {name: 1.0 for name in result["values"] if name.endswith("ff_velocity_scale")}
    assert [result["values"][name] for name in ones] == pytest.approx([1, 1], abs=0.05)
    assert result["margins_hold"] == "near the motion"
    assert result["cost_after"] < 0.7 * rig.run(Trial(0, result["start"] | ones)).cost


def test_only_the_chosen_joint_is_probed_and_measuring_changes_no_gain(tmp_path):
    rig = SimulatedRig(stand_in(), tmp_path, joints=["elbow"], method="measure")
    first, writes = len(rig.link.outputs), rig.link.writes
    result = rig.tune()
    assert list(result["margins"]) == ["elbow"] and result["trials"] == 2
    assert rig.link.writes == writes and result["values"] == result["start"]
    buzz = np.diff(rig.link.outputs[first:], axis=0).std(axis=0) / [48, 16]
    assert buzz[0] < buzz[1] / 3 and buzz[1] < 0.05
