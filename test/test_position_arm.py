"""An arm under position commands, and the user's own motions and payloads, on real processes."""

import numpy as np
import pytest
from arm_bench import ArmBench
from lab import is_alive, until
from sensor_msgs.msg import JointState
from simulated_link import JOINTS, REACH
from std_msgs.msg import Float64MultiArray

from wp_controller.motion.files import write_csv
from wp_controller.motion.path import Motion

pytestmark = pytest.mark.ros

INIT = ("init", "--controller", "arm_controller", "--out", "arm.yaml")
POSITION = {"command_interfaces": ["position"], "sim.speed": 3.0}
PATIENT = {"limits.stale_after": 1.0}


def write_reach(file, home, share=1.0):
    times = np.linspace(0, 0.9, 91)
    reach = Motion.stops([0, 0.9], [home, home + share * REACH])
    write_csv(file, JOINTS, times, reach.along(times)[:, 0])


def test_a_default_run_cuts_the_error_tenfold_although_it_is_killed(lab):
    slow_state = {"sim.distribution": "humble", "sim.servo.encoder": 0.0005}
    slow_state |= {"update_rate": 100, "sim.rate": 25.0}
    arm = ArmBench(lab, **POSITION | slow_state | {"sim.speed": 6.0})
    lab.cli(*INIT, "--amplitude", "0.2").ends(0)
    tuner = lab.run(lab.folder / "arm.yaml", parameters=PATIENT)
    lab.after_trials(2)
    until(lambda: arm.rest(0.1) > 0.02)
    watchdog = tuner.watchdog
    tuner.kill_group()
    until(lambda: not is_alive(watchdog))
    assert arm.rest(1.5) < 0.002

    lab.cli("resume", lab.out, "--start").ends(0, "not learned from")
    assert lab.result["trials"] <= 20 and not lab.result["tripped"]
    assert all(row["before"]["rms"] > 10 * row["after"]["rms"] for row in lab.result["motions"])
    assert "without the pure delay" in (lab.out / "report.html").read_text()
    assert np.abs(arm.position - arm.home).max() < 0.003
    lab.cli("apply", lab.out).ends(2, "Use `serve`")


def test_gains_are_tuned_on_the_users_files_and_checked_with_another_payload(lab):
    arm = ArmBench(lab, **{"sim.speed": 2.5})
    write_reach(lab.folder / "far.csv", arm.home)
    write_reach(lab.folder / "near.csv", arm.home, 0.4)
    lab.cli(*INIT, "--motion", "far.csv", "near.csv").ends(0)
    lab.cli("check", "arm.yaml").ends(0, "near.csv, back")
    more = {"trials": 18, "motion.payloads": ["none", "box"]}
    tuner = lab.run(lab.folder / "arm.yaml", parameters=PATIENT | more)
    tuner.says("Mount the payload box", timeout=300)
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
    write_reach(lab.folder / "reach.csv", arm.home)
    lab.cli(*INIT, "--motion", "reach.csv").ends(0)
    tuner = lab.run(lab.folder / "arm.yaml", start=False)
    tuner.says("Waiting for the start")
    tuner.terminate()
    tuner.ends(1)
    (lab.folder / "reach.csv").unlink()
    write_reach(lab.folder / "reach.csv", arm.home, 0.9)
    lab.cli("resume", lab.out, "--start").ends(1, "file has changed")
    assert arm.strayed() < 0.002


def test_another_nodes_parameter_is_tuned_on_its_running_cost(lab):
    arm = ArmBench(lab, **POSITION | {"sim.speed": 2.0, "sim.rate": 30.0})
    lab.node.declare_parameter("mass", 1.0)
    costs = lab.node.create_publisher(Float64MultiArray, "running_cost", 1000)

    def report(state):
        now = state.header.stamp.sec + state.header.stamp.nanosec / 1e9
        cost = 0.1 + np.log(lab.node.get_parameter("mass").value / 3) ** 2
        costs.publish(Float64MultiArray(data=[now, float(cost)]))

    lab.node.create_subscription(JointState, "joint_states", report, 1000)
    name = f"{lab.namespace}/lab:mass"
    settings = arm.settings(trials=18, cost={"source": "running_cost"})
    del settings["method"]
    settings["parameters"] = {"names": [name], name: {"start": 1.0, "lower": 0.2, "upper": 9.0}}
    lab.run(settings).ends(0, "The cost fell")
    assert lab.result["improved"] and 2 < lab.result["values"][name] < 4.5
    assert lab.node.get_parameter("mass").value == 1.0
    lab.cli("apply", lab.out).ends(0)
    assert lab.node.get_parameter("mass").value == lab.result["values"][name]
