"""Arm runs that leave the path of docs/arm.md, which test_walkthroughs.py follows."""

from importlib.util import find_spec

import numpy as np
import pytest
from arm_bench import ArmBench
from simulated_link import JOINTS, STIFF, URDF
from simulated_run import SimulatedRig

from wp_controller.sim.arm.stand_in import SimSettings, StandIn

pytestmark = pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo")

INIT = ("init", "--controller", "arm_controller", "--amplitude", "0.2", "--out", "arm.yaml")
FEW_STATES = {"update_rate": 100, "sim.rate": 25.0}  # the cheapest stand-in


def test_one_joint_under_velocity_commands_is_tuned_across_pi(tmp_path):
    gains = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 8.0), ("d", 0.0))}
    sim = SimSettings(urdf=URDF, rate=125.0, wrap=True, pose=(0.0, 3.1))
    robot = StandIn(sim, gains | {"command_interfaces": ["velocity"], "update_rate": 125})
    rig = SimulatedRig(robot, tmp_path, joints=["elbow"], amplitude=0.2)
    result = rig.tune()
    assert list(result["values"]) == ["gains.elbow.p", "gains.elbow.ff_velocity_scale"]
    assert result["improved"]
    shoulder, elbow = np.transpose(rig.link.positions)
    assert np.ptp(shoulder) < 0.02 and np.ptp(elbow) < 0.4
    assert elbow.min() < np.pi < elbow.max()


@pytest.mark.ros
def test_a_controller_that_ignores_its_gains_stops_the_run_before_any_trial(lab):
    arm = ArmBench(lab, **FEW_STATES, **{"sim.ignore_gains": True, "sim.speed": 3.0})
    settings = arm.settings(STIFF)
    settings["motion"]["move_time"] = 0.5
    settings["limits"]["stale_after"] = 5.0
    lab.run(settings).ends(1, "does not change the motion")
    assert arm.gains() == arm.originals and not lab.trials()


@pytest.mark.ros
def test_init_says_that_gains_oscillate_although_the_arms_clock_is_slow(lab):
    ringing = {
        f"gains.{joint}.{kind}": v for joint in JOINTS for kind, v in (("p", 3e3), ("d", 3.0))
    }
    ArmBench(lab, **ringing, **{"sim.speed": 0.3})
    lab.cli(*INIT).ends(1, "these gains oscillate")
    assert not (lab.folder / "arm.yaml").exists()


@pytest.mark.ros
def test_check_names_each_problem(lab):
    quirks = {"sim.distribution": "humble", "constraints.elbow.trajectory": 0.1}
    arm = ArmBench(lab, **FEW_STATES, **quirks, **{"sim.speed": 1.0})
    typo = {"gains.elbow.pp": {"start": 1.0, "lower": 0.5, "upper": 2.0}}
    zero = {"gains.elbow.i": {"start": 0.0, "lower": 0.0, "upper": 2.0}}
    lab.write(arm.settings(parameters=typo | zero))
    check = lab.cli("check", "settings.yaml")
    misnamed = lab.cli(*INIT[:2], "arm_controler", *INIT[3:])
    no_controller = lab.cli(*INIT[:2], "lab", *INIT[3:])
    no_controller.ends(1, "is not a joint_trajectory_controller")
    check.ends(1)
    for words in ("state_publish_rate", "mean gains.elbow.p?", "Leave `i`", "abandons a motion"):
        assert words in check.output
    misnamed.ends(1, f"Did you mean {lab.namespace}/arm_controller?")
