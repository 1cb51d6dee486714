"""The user's own motions, payloads and running costs on an arm, on real processes.

test_walkthroughs.py has a whole default run under position commands.
"""

from importlib.util import find_spec

import numpy as np
import pytest
from arm_bench import ArmBench
from programs import until
from sensor_msgs.msg import JointState
from simulated_link import JOINTS, REACH
from std_msgs.msg import Float64MultiArray

from wp_controller.motion.files import write_csv
from wp_controller.motion.path import Motion
from wp_controller.ros.messages import seconds

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo"),
]

FEW_STATES = {"update_rate": 100, "sim.rate": 25.0}  # the cheapest stand-in
POSITION = FEW_STATES | {"command_interfaces": ["position"], "sim.distribution": "humble"}


def write_reach(file, home, share):
    """A motion of 0.4 s, over that share of REACH."""
    times = np.linspace(0, 0.4, 41)
    reach = Motion.stops([0, 0.4], [home, home + share * REACH])
    file.unlink(missing_ok=True)
    write_csv(file, JOINTS, times, reach.along(times)[:, 0])


def test_gains_are_tuned_on_the_users_files_and_checked_with_another_payload(lab):
    arm = ArmBench(lab, **FEW_STATES)
    lab.reports = True
    write_reach(lab.folder / "far.csv", arm.home, 0.15)
    write_reach(lab.folder / "near.csv", arm.home, 0.06)
    files = ("--motion", "far.csv", "near.csv")
    lab.cli("init", "--controller", "arm_controller", *files, "--out", "arm.yaml").ends(0)
    lab.cli("check", "arm.yaml", "--offline").ends(0, "near.csv, back")
    more = {"trials": 18, "motion.payloads": ["none", "box"], "motion.rest_time": 0.1}
    tuner = lab.run(lab.folder / "arm.yaml", parameters=more | {"limits.stale_after": 5.0})
    arm.hurried(tuner, 2.5).says("Mount the payload box", timeout=600)
    assert arm.gains() == arm.originals and arm.strayed() < 0.05
    arm.set({"sim.payload": 0.5})
    until(lambda: arm.rest(0.5) < 0.002)
    lab.call("tuner/start")
    tuner.ends(0)
    rows = {(row["motion"], row["payload"]): row for row in lab.result["motions"]}
    assert lab.result["improved"] and len(rows) == 4
    assert rows["far.csv", "box"]["before"]["rms"] > 1.1 * rows["far.csv", "none"]["before"]["rms"]


def test_a_run_does_not_resume_on_a_motion_that_has_changed(lab):
    arm = ArmBench(lab, **POSITION)
    write_reach(lab.folder / "reach.csv", arm.home, 0.3)
    settings = arm.settings(method="correction", motion={"files": ["reach.csv"]})
    del settings["parameters"]
    tuner = lab.run(settings, start=False)
    tuner.says("Waiting for the start")
    tuner.terminate()
    tuner.ends(1)
    write_reach(lab.folder / "reach.csv", arm.home, 0.27)
    lab.cli("resume", lab.out, "--start").ends(1, "file has changed")
    assert np.ptp(np.array(arm.samples)[:, 1:], axis=0).max() < 0.002


def test_an_item_of_another_nodes_array_is_tuned_on_a_running_cost(lab):
    arm = ArmBench(lab, **POSITION | {"sim.rate": 50.0})
    lab.node.declare_parameter("masses", [7.0, 1.0, 8.0])
    costs = lab.node.create_publisher(Float64MultiArray, "running_cost", 1000)

    def masses():
        return list(lab.node.get_parameter("masses").value)

    def report(state):
        now = seconds(state.header.stamp)
        cost = 0.1 + np.log(masses()[1] / 3) ** 2
        costs.publish(Float64MultiArray(data=[now, float(cost)]))

    lab.node.create_subscription(JointState, "joint_states", report, 1000)
    name = f"{lab.namespace}/lab:masses[1]"
    settings = arm.settings(trials=18, cost={"source": "running_cost"})
    del settings["method"]
    settings["parameters"] = {"names": [name], name: {"start": 1.0, "lower": 0.2, "upper": 9.0}}
    waypoints = np.c_[arm.home, arm.home + 0.1 * REACH].tolist()
    settings["motion"] |= {"waypoints": dict(zip(JOINTS, waypoints, strict=True)), "move_time": 0.2}
    settings["limits"] |= {"stale_after": 5.0, "shake": 0.3}
    arm.hurried(lab.run(settings)).ends(0, "The cost fell")
    tuned = lab.result["values"][name]
    assert lab.result["improved"] and 2 < tuned < 4.5
    assert masses() == [7.0, 1.0, 8.0]
    lab.cli("apply", lab.out).ends(0)
    assert masses() == [7.0, tuned, 8.0]
