"""What others may do to an arm during a run, or before `apply`, on real processes."""

import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from arm_bench import ArmBench
from builtin_interfaces.msg import Duration
from programs import is_alive, until
from simulated_link import JOINTS, STIFF
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wp_controller.motion.cost import TRACKING_UNIT
from wp_controller.ros.control_msgs import FollowJointTrajectory, JointTrajectoryControllerState
from wp_controller.tuning.recordings import load_recording, recording_path

pytestmark = [pytest.mark.ros, pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")]

FORMAT_1 = Path(__file__).parent / "format1"
STATE = JointTrajectoryControllerState, "arm_controller/controller_state"


def backups(lab):
    return list(lab.folder.glob("ros/wp_controller/*.json"))


@pytest.mark.parametrize("interface", ["effort", "velocity"])
def test_the_cost_is_that_of_the_controllers_own_error(lab, interface):
    gains = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 30.0), ("d", 0.02))}
    gains = gains if interface == "velocity" else {}
    arm = ArmBench(lab, command_interfaces=[interface], **gains)
    states = lab.record(*STATE, lambda m: (m.reference.positions[1], m.error.positions[1]))
    bounds = {name: {"start": value, "lower": 0.01, "upper": 99.0} for name, value in gains.items()}
    tuner = arm.hurried(lab.run(arm.settings(explore=False, parameters=bounds)))

    def completed():  # a busy machine may lose states, and so spoil a trial
        time.sleep(0.1)
        return [trial for trial in lab.trials() if trial["ending"] == "completed"]

    trial = until(completed, describe=lambda: tuner.output)[0]
    recording = load_recording(recording_path(lab.out, trial["id"]))
    ticks = len(recording.time)
    assert recording.time[-1] == pytest.approx(1.8, abs=0.01) and ticks > 220
    marks = np.c_[recording.reference_position[:, 1], recording.error[:, 1]]  # no two are alike
    until(lambda: np.abs(np.array(states()) - marks[-1]).sum(axis=1).min() < 1e-9)
    seen = np.array(states())
    first, last = (np.abs(seen - mark).sum(axis=1).argmin() for mark in marks[[0, -1]])
    cost = np.mean(seen[first : last + 1, 1] ** 2) / TRACKING_UNIT**2
    assert trial["terms"]["elbow"]["tracking"] == pytest.approx(cost, 0.01)


def test_limits_act_between_trials_while_the_terminal_is_blocked(lab):
    arm = ArmBench(lab)
    settings = arm.settings(STIFF, explore=False)
    settings["limits"]["effort"] = [48.0, 9.0]
    lab.write(settings)
    script = "import faulty; faulty.block_terminal(); from wp_controller.cli import main; main()"
    tuner = lab.python("-c", script, "run", "settings.yaml", "--start", "--out", lab.out)
    arm.hurried(tuner)
    lab.after_trials(1)
    arm.rest(0.5)
    assert STIFF.items() <= arm.gains().items()
    arm.set({"sim.payload": 4.0})
    until(lambda: time.sleep(0.05) or arm.gains() == arm.originals)
    assert tuner.poll() is None and [trial["ending"] for trial in lab.trials()] == ["completed"]


DAWDLER = """
import time
from wp_controller.rigs.trajectory_controller.ros_link import Address, RosLink
from wp_controller.ros.process import ros_process

with ros_process("dawdler") as process:
    link = RosLink(process, Address("arm_controller", ["shoulder", "elbow"], "effort"), None, 10**5)
    stamps = []
    while len(stamps) < 2 or stamps[-1] - stamps[-2] < 1.0:
        states = link.receive()
        stamps += [state.sample.time for state in states[:1]]
        time.sleep(0.01 * len(states))
"""


def test_a_reader_that_cannot_keep_up_skips_to_the_present(lab):
    """A batch spans 0.8 s, and the queue never fills, so only a skip can end the dawdler."""
    ArmBench(lab, **{"sim.speed": 2.0})
    lab.python("-c", DAWDLER).ends(0, timeout=90)


def test_the_run_yields_to_another_nodes_goal(lab):
    arm = ArmBench(lab)
    action = lab.action(FollowJointTrajectory, "arm_controller/follow_joint_trajectory")
    tuner = arm.mid_motion()
    pose = (arm.home + [0.3, 0.5]).tolist()  # noqa: RUF005
    point = JointTrajectoryPoint(
        positions=pose, velocities=[0.0, 0.0], time_from_start=Duration(sec=2)
    )
    trajectory = JointTrajectory(joint_names=JOINTS, points=[point])
    sent = action.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))
    until(sent.done)
    outcome = sent.result().get_result_async()
    arm.set({"sim.speed": 2.0})
    until(outcome.done)
    assert outcome.result().result.error_code == 0
    tuner.ends(1, "another node")
    until(lambda: time.sleep(0.1) or lab.processes() == [arm.node.pid])
    assert arm.gains() == arm.originals
    states = lab.collect(*STATE, lambda message: list(message.reference.positions))
    assert until(lambda: states)[-1] == pose
    assert not lab.trials() and not backups(lab)


def test_gains_restored_to_an_inactive_controller_are_seen_to_act(lab):
    arm = ArmBench(lab)
    lab.client("arm_controller/deactivate")
    tuner = arm.mid_motion()
    watchdog = tuner.watchdog
    lab.call("arm_controller/deactivate")
    tuner.ends(1, "NOT confirmed")
    lab.cli("check", "settings.yaml").ends(1, "the controller is inactive")
    assert arm.gains() == arm.originals and backups(lab)
    lab.call("arm_controller/activate")
    until(lambda: not is_alive(watchdog))
    states = lab.collect(*STATE, lambda m: (m.error.positions[0], m.output.effort[0]))
    until(lambda: len(states) > 100)
    assert np.divide(*np.mean(states[-100:], axis=0)) == pytest.approx(1 / 240, 0.05)
    assert not backups(lab)


def test_apply_and_restore_refuse_another_arm_unless_forced(lab):
    arm = ArmBench(lab, **{"gains.shoulder.p": 400.0})
    run = arm.copy_of_run(FORMAT_1 / "arm_finished")
    for command in ("apply", "restore"):
        lab.cli(command, run).ends(1, "gains.shoulder.p is 400, where the run had 240")
    assert arm.gains() == arm.originals
    lab.cli("restore", run, "--force").ends(0, "Going ahead")
    assert arm.gains()["gains.shoulder.p"] == 240


def test_a_format_1_run_is_applied_but_not_during_a_protective_stop(lab):
    arm = ArmBench(lab)
    run = lab.out = arm.copy_of_run(FORMAT_1 / "arm_finished")
    lab.call("arm_controller/protective_stop")
    lab.cli("apply", run).ends(1, "protective stop")
    lab.call("arm_controller/release")
    arm.assert_safe(strayed=0.01)
    lab.cli("apply", run).ends(0)
    assert lab.result["values"].items() <= arm.gains().items()
    lab.cli("restore", run).ends(0)
    assert arm.gains() == arm.originals
