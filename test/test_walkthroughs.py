"""The walk-throughs in docs/ work as they are written, and show what the commands really print."""

import json
import re
from importlib.util import find_spec

import numpy as np
import pytest
import yaml
from arm_bench import ArmMotion
from programs import is_alive, until
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import Float64MultiArray
from walkthrough import Walkthrough, assert_wording, code_blocks

needs_mujoco = pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo")

JOINTS = ["shoulder_lift_joint", "elbow_joint"]
PATIENT = ("--ros-args", "-p", "limits.stale_after:=5.0")  # the tests' load can stall the stand-in


class WalkthroughArm(ArmMotion):
    def __init__(self, page):
        super().__init__(page.lab, page.start("arm"), JOINTS)

    def finish(self, tuner, speed):
        self.hurried(tuner, speed).ends(0, timeout=900)
        self.set({"sim.speed": 1.0})

    @property
    def positions(self):
        """All so far in rad, shape (samples, joints)."""
        return np.array(self.samples)[:, 1:]

    def distance_from_start(self):
        """In rad, after the joint states that are on their way have come."""
        self.rest(0.1)
        return np.abs(self.position - self.home).max()


def live_values(lab, node, names):
    reply = lab.call(f"{node}/get_parameters", GetParameters, names=list(names))
    return dict(zip(names, map(parameter_value_to_python, reply.values), strict=True))


def result_of(lab, folder="run1"):
    return json.loads((lab.folder / folder / "result.json").read_text())


def parameters_in(text):
    (node,) = yaml.safe_load(text).values()
    return node["ros__parameters"]


def after_trials(lab, count):
    lab.out = lab.folder / "run1"
    lab.after_trials(count)


def kill_and_wait_for_the_watchdog(tuner):
    watchdog = tuner.watchdog
    tuner.kill_group()
    until(lambda: not is_alive(watchdog))


@pytest.mark.ros
@needs_mujoco
def test_a_position_arm_gets_tenfold_better_although_the_run_is_killed(lab):
    page = Walkthrough(lab, "position-arm.md")
    arm = WalkthroughArm(page)
    page.run("wp-controller init")
    page.run("cat")
    page.run("wp-controller check")
    assert np.ptp(arm.positions, axis=0).max() < 0.002

    tuner = arm.hurried(page.start("wp-controller run", *PATIENT), 4.0)
    after_trials(lab, 2)
    arm.set({"sim.speed": 2.0})
    until(lambda: arm.rest(0.1) > 0.02)
    kill_and_wait_for_the_watchdog(tuner)
    assert arm.rest(1.5) < 0.002

    arm.finish(page.start("wp-controller resume"), 4.0)
    result = result_of(lab)
    assert result["improved"] and result["trials"] <= 20 and not result["tripped"]
    assert [row["motion"] for row in result["motions"]] == ["waypoints", "held out"]
    assert all(row["before"]["rms"] > 10 * row["after"]["rms"] for row in result["motions"])
    assert "without the pure delay" in (lab.folder / "run1/report.html").read_text()
    assert arm.distance_from_start() < 0.003

    page.start("wp-controller serve").says("Serving")
    direct, served = map(float, re.findall(r"([\d.]+) mrad", page.run("python3 compare.py")))
    assert direct > 10 * served
    lab.cli("apply", "run1").ends(2, "Use `serve`")
    page.finish()


@pytest.mark.ros
@needs_mujoco
def test_an_effort_arm_gets_better_gains_with_their_margins_into_the_users_file(lab):
    page = Walkthrough(lab, "arm.md")
    arm = WalkthroughArm(page)
    names = [f"gains.{joint}.{kind}" for joint in JOINTS for kind in ("p", "i", "d", "i_clamp")]
    originals = live_values(lab, "arm_controller", names)
    page.run("wp-controller init")
    page.run("cat")
    waypoints = parameters_in(page.run("wp-controller check"))["motion"]["waypoints"]
    assert np.ptp(arm.positions, axis=0).max() < 0.002

    arm.finish(page.start("wp-controller run", *PATIENT), 2.0)
    result = result_of(lab)
    assert result["improved"] and result["cost_before"] > 3 * result["cost_after"]
    assert result["trials"] == len(lab.trials(lab.folder / "run1")) <= 16
    assert live_values(lab, "arm_controller", names) == originals
    assert arm.distance_from_start() < 0.01
    for joint, positions in zip(JOINTS, arm.positions.T, strict=True):
        extremes = [min(waypoints[joint]), max(waypoints[joint])]
        assert [positions.min(), positions.max()] == pytest.approx(extremes, abs=0.04)
        assert result["margins"][joint]["gain_db"] > 5.9
        assert result["margins"][joint]["phase_deg"] > 29.5

    page.run("wp-controller apply")
    assert live_values(lab, "arm_controller", names) == originals | result["values"] != originals
    arm.finish(page.start("wp-controller measure", *PATIENT), 2.0)
    measured = result_of(lab, "margins1")["margins"]["elbow_joint"]["gain_db"]
    assert measured == pytest.approx(result["margins"]["elbow_joint"]["gain_db"], abs=1.5)
    page.run("wp-controller restore")
    assert live_values(lab, "arm_controller", names) == originals

    page.run("wp-controller export")
    gains = parameters_in((lab.folder / "controllers.yaml").read_text())["gains"]
    exported = {f"gains.{j}.{kind}": value for j in gains for kind, value in gains[j].items()}
    assert exported == result["values"]
    page.finish()


@pytest.mark.ros
def test_a_wheel_is_tuned_and_stops_when_the_tuner_is_killed(lab):
    page = Walkthrough(lab, "any-node.md")
    page.start("python3 -m wp_controller.ros.wheel_node")
    states = lab.record(Float64MultiArray, "base/state", lambda message: message.data[-3:])
    originals = {"kp": 0.1, "ki": 0.5}
    last_line = page.run("python3 -m wp_controller.ros.wheel_trial").splitlines()[-1]
    assert sum(json.loads(last_line).values()) > 10
    page.run("wp-controller init")
    page.run("cat")
    page.run("wp-controller check")

    tuner = page.start("wp-controller run")
    after_trials(lab, 2)
    states().clear()
    until(lambda: states() and states()[-1][0] == 8 and states()[-1][1] > 2)  # its first target
    kill_and_wait_for_the_watchdog(tuner)
    until(lambda: states()[-1][0] == 0 and abs(states()[-1][1]) < 0.2)
    assert live_values(lab, "base", originals) == originals

    page.run("wp-controller resume")
    result = result_of(lab)
    assert result["improved"] and result["cost_before"] > 10 and 1 < result["cost_after"] < 6
    assert live_values(lab, "base", originals) == originals
    tuned = {name: result["values"][f"{lab.namespace}/base:{name}"] for name in originals}
    page.run("wp-controller apply")
    assert live_values(lab, "base", originals) == tuned != originals
    page.run("wp-controller restore")
    assert live_values(lab, "base", originals) == originals
    page.run("wp-controller export")
    assert parameters_in((lab.folder / "base.yaml").read_text()) == tuned
    page.finish()


@pytest.mark.ros
def test_a_plant_of_your_own_halves_its_cost_and_is_given_the_result(lab):
    lab.forks = False
    page = Walkthrough(lab, "own-plant.md")
    plant = page.start("python3 plant.py")
    page.run("wp-controller run")
    result = result_of(lab)
    assert result["improved"] and result["cost_after"] < result["cost_before"] / 2
    plant.says("Keeping kp = {kp:.1f} and kd = {kd:.1f}".format(**result["values"]))
    page.finish()


def test_the_python_session_finds_the_optimum_and_goes_on_from_its_file(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    session = {}
    for language, text in code_blocks("python.md"):
        if language == "text":
            assert_wording(text, capsys.readouterr().out)
        else:
            exec(text, session)
    grid = ({"kp": kp, "kd": kd} for kp in range(60, 121, 10) for kd in range(8, 19))
    assert session["cost"](session["best"]) < 1.02 * min(map(session["cost"], grid))
    assert len(session["tuner"].history()) == 100
    assert "<img" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "shown", ["The cost rose to 3.", "The cost fell", "Done\nThe cost fell to 3.", "... rose ..."]
)
def test_other_wording_or_another_order_is_noticed(shown):
    printed = "Begun\nThe cost  fell to 1.5e-3.\nDone"
    assert_wording("...\nThe cost fell to 3.\nDo...", printed)
    with pytest.raises(AssertionError, match="The page shows"):
        assert_wording(shown, printed)
