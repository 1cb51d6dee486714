"""From `init` to `export`, on real processes."""

import json

import numpy as np
import pytest
import yaml
from arm_bench import ArmBench
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import GetParameters
from simulated_link import JOINTS, SOFT, STIFF

pytestmark = pytest.mark.ros

INIT = ("init", "--controller", "arm_controller", "--amplitude", "0.2", "--out", "arm.yaml")


def test_the_whole_flow_gives_better_gains_in_the_users_file(lab):
    arm = ArmBench(lab, **{"sim.shuffle": True, "sim.speed": 2.0})
    lab.cli(*INIT).ends(0)
    check = lab.cli("check", "arm.yaml")
    check.ends(0, "Obstacles are not checked")
    assert "a probe of" in check.output and "no clamp" in check.output and arm.strayed() < 0.002

    lab.run(lab.folder / "arm.yaml", parameters={"limits.stale_after": 1.0}).ends(0)
    result, paths = lab.result, yaml.safe_load(check.output)["tuner"]["ros__parameters"]
    assert result["improved"] and result["cost_before"] > 3 * result["cost_after"]
    assert result["trials"] == len(lab.trials()) <= 16
    assert arm.gains() == arm.originals and np.abs(arm.position - arm.home).max() < 0.01
    for joint, positions in zip(JOINTS, np.array(arm.samples)[:, 1:].T, strict=True):
        shown = paths["motion"]["waypoints"][joint]
        assert min(shown) - 0.04 < positions.min() < positions.max() < max(shown) + 0.04
    assert all(m["gain_db"] > 5.9 and m["phase_deg"] > 29.5 for m in result["margins"].values())

    lab.cli("apply", lab.out).ends(0)
    assert result["values"].items() <= arm.gains().items()
    lab.cli("measure", "arm.yaml", "--out", "now", "--start").ends(0, "The present gains have")
    again = json.loads((lab.folder / "now" / "result.json").read_text())["margins"]["elbow"]
    assert again["gain_db"] == pytest.approx(result["margins"]["elbow"]["gain_db"], abs=1.5)
    lab.cli("restore", lab.out).ends(0)
    assert arm.gains() == arm.originals

    file = lab.folder / "controllers.yaml"
    file.write_text(yaml.safe_dump({"/**/arm_controller": {"ros__parameters": SOFT}}))
    lab.cli("export", lab.out, "--into", file, "--write").ends(0)
    assert (
        yaml.safe_load(file.read_text())["/**/arm_controller"]["ros__parameters"]
        == result["values"]
    )


def test_a_velocity_controlled_subset_across_pi(lab):
    gains = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 8.0), ("d", 0.0))}
    quirks = {"command_interfaces": ["velocity"], "sim.wrap": True, "sim.pose": [0.0, 3.1]}
    arm = ArmBench(lab, **gains, **quirks, **{"sim.speed": 2.0})
    lab.cli(*INIT, "--joints", "elbow").ends(0)
    lab.run(lab.folder / "arm.yaml", parameters={"limits.stale_after": 1.0}).ends(0)
    assert list(lab.result["values"]) == ["gains.elbow.p", "gains.elbow.ff_velocity_scale"]
    assert lab.result["improved"]
    shoulder, elbow = np.array(arm.samples)[:, 1:].T
    assert np.ptp(shoulder) < 0.02 and elbow.min() < 0 and np.ptp(np.unwrap(elbow)) < 0.4


def test_another_nodes_array_is_tuned_by_name(lab):
    arm, seen = ArmBench(lab, **{"sim.speed": 2.0}), []
    lab.node.declare_parameter("stiffness", [1.0, 2.0, 3.0])
    lab.node.add_on_set_parameters_callback(
        lambda changes: seen.append(list(changes[0].value)) or SetParametersResult(successful=True)
    )
    name = f"{lab.namespace}/lab:stiffness[1]"
    extra = {name: {"start": 2.0, "lower": 1.0, "upper": 9.0}}
    lab.run(arm.settings({name: 5.0}, explore=False, trials=3, parameters=extra)).ends(0)
    assert [1.0, 5.0, 3.0] in seen
    (value,) = lab.call("lab/get_parameters", GetParameters, names=["stiffness"]).values
    assert list(value.double_array_value) == [1.0, 2.0, 3.0]


@pytest.mark.parametrize(
    "quirk, reason", [("sim.ignore_gains", "does not change the motion"), ("sim.echo", "echo")]
)
def test_gains_that_change_nothing_stop_the_run(lab, quirk, reason):
    arm = ArmBench(lab, **{quirk: True, "sim.speed": 2.0})
    lab.run(arm.settings(STIFF)).ends(1, reason)
    assert arm.gains() == arm.originals and not lab.trials()


def test_init_says_that_gains_oscillate_although_the_arms_clock_is_slow(lab):
    ringing = {
        f"gains.{joint}.{kind}": v for joint in JOINTS for kind, v in (("p", 3e3), ("d", 3.0))
    }
    ArmBench(lab, **ringing, **{"sim.speed": 0.3})
    lab.cli(*INIT).ends(1, "these gains oscillate")
    assert not (lab.folder / "arm.yaml").exists()


def test_check_names_each_problem(lab):
    arm = ArmBench(lab, **{"sim.distribution": "humble", "constraints.elbow.trajectory": 0.1})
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
