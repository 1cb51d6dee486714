"""Whole runs on the stand-in, whose margins are checked against where it really goes unstable."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from wp_controller import Trial, Tuner, measure
from wp_controller.report import write_report
from wp_controller.tuning.recordings import load_recording, recording_path

if find_spec("mujoco"):
    from simulated_link import JOINTS, SOFT, URDF
    from simulated_run import SimulatedRig

    from wp_controller.sim.arm.stand_in import SimSettings, StandIn

pytestmark = pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo")

HUMBLE = {"update_rate": 500, "state_publish_rate": 100.0}


def stand_in(parameters=(), **sim):
    return StandIn(SimSettings(**{"urdf": URDF, "pose": (0.0, 0.3)} | sim), SOFT | dict(parameters))


def oscillates(robot, values, decibels):
    """With next to no friction, which would hide a slow growth."""
    robot.set_parameters({name: value * 10 ** (decibels / 20) for name, value in values.items()})
    robot.arm.set_friction(0.02)
    speeds = [robot.step() or robot.arm.velocity.copy() for _ in range(round(2 / robot.period))]
    return np.std(speeds[-round(0.5 / robot.period) :], axis=0).max() > 0.05


def least(result, key):
    return min(joint[key] for joint in result["margins"].values())


def learned(rig):
    """A tuner that has finished on the rig, without the trials that would validate its result."""
    tuner = Tuner(rig.job.parameters, loop=rig.loop, phase_margin=30)
    while not tuner.finished():
        episode = rig.run(tuner.ask())
        assert episode.ending == "completed"
        tuner.tell_episode(tuner.ask(), episode)
    return tuner


def assert_is_real(margin, values, **robot):
    """The stand-in goes unstable within a few dB of the gain `margin`."""
    assert not oscillates(stand_in(**robot), values, margin - 2)
    assert oscillates(stand_in(**robot), values, margin + 3)


def test_a_default_run_on_a_late_and_lossy_link_is_short_and_its_margin_is_real(tmp_path):
    rig = SimulatedRig(stand_in(delay=2), tmp_path)
    rig.link.loss = 0.2
    result = rig.tune()
    assert result["improved"] and result["trials"] <= 14 and not result["tripped"]
    assert least(result, "gain_db") > 5.9 and least(result, "phase_deg") > 29.5
    assert result["margins_hold"] == "within the joint limits"
    assert_is_real(least(result, "gain_db"), result["values"], delay=2)


def test_the_margin_is_real_with_a_fifth_of_the_states(tmp_path):
    robot = {"parameters": HUMBLE, "distribution": "humble"}
    tuner = learned(SimulatedRig(stand_in(**robot), tmp_path))
    found = {"margins": tuner.measurement().to_json()["joints"]}
    assert len(tuner.records) <= 8 and tuner.best() != SOFT
    assert least(found, "gain_db") > 5.9 and least(found, "phase_deg") > 29.5
    assert_is_real(least(found, "gain_db"), tuner.best(), **robot)


def test_under_velocity_commands_it_beats_a_feed_forward_of_one(tmp_path):
    gains = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 3.0), ("d", 0.0))}
    rig = SimulatedRig(stand_in(gains | {"command_interfaces": ["velocity"]}), tmp_path, trials=9)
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
    page = write_report(tmp_path).read_text()
    assert "Bode plot of elbow" in page and "within the joint limits" in page

    # A stall of the simulator, which lets the stamps run on, does not spoil the measurement.
    whole = load_recording(recording_path(tmp_path, 2))
    stalled = replace(whole, time=whole.time + 0.04 * (whole.time > 0.4))
    before, after = (measure(rig.loop, SOFT, [one]).joints["elbow"] for one in (whole, stalled))
    assert after.gain_db == pytest.approx(before.gain_db, abs=1)
