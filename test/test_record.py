"""`wp-controller record`, on the stand-in."""

import signal

import numpy as np
import pytest
from motion_files import JOINTS, SWING, sampled

from wp_controller.cli import main
from wp_controller.motion.files import read_motion
from wp_controller.motion.files.capture import without_restarts
from wp_controller.motion.files.samples import Samples
from wp_controller.motion.path import Motion

RECORD = ("record", "--controller", "arm_controller", "--out", "pick.csv")


@pytest.fixture
def arm(lab):
    """The stand-in's states, and a function that sends it a trajectory."""
    from lab import ROOT, until
    from trajectory_msgs.msg import JointTrajectory

    from wp_controller.rigs.trajectory_controller.ros_link import trajectory_message
    from wp_controller.ros.control_msgs import JointTrajectoryControllerState

    states = lab.collect(JointTrajectoryControllerState, "arm_controller/controller_state")
    topic = lab.node.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 1)
    parameters = {"sim.urdf": str(ROOT / "test/two_links.urdf"), "sim.gravity_compensation": 0.0}
    lab.python("-m", "wp_controller.ros.arm_node", parameters=parameters)
    until(lambda: states and topic.get_subscription_count())

    def run(motion, ticks):
        topic.publish(trajectory_message(JOINTS, motion))
        count = len(states) + ticks
        until(lambda: len(states) > count)

    return states, run


@pytest.mark.ros
def test_it_keeps_the_motion_without_the_rest_or_the_step_to_the_measured_pose(lab, arm):
    states, run = arm
    recorder = lab.cli(*RECORD)
    recorder.says("Recording shoulder, elbow")
    home, sagged = np.array(states[-1].reference.positions), np.array(states[-1].feedback.positions)
    assert np.abs(home - sagged).max() > 0.02
    run(Motion.still(home), 300)
    run(Motion.stops([0, 1], [sagged, home + 0.3]), 550)
    recorder.send_signal(signal.SIGINT)
    recorder.ends(0, "Wrote pick.csv")
    motion = read_motion(lab.folder / "pick.csv", JOINTS)
    assert 1.5 < motion.duration < 2.01
    assert motion.start == pytest.approx(home) and motion.end == pytest.approx(home + 0.3)
    assert motion.peaks(2).max() < 4


@pytest.mark.ros
def test_it_says_when_nothing_moved_or_the_motion_was_cut_off(lab, arm):
    states, run = arm
    lab.cli(*RECORD, "--seconds", 0.5).ends(1, "did not move")
    assert not (lab.folder / "pick.csv").exists()
    recorder = lab.cli(*RECORD)
    recorder.says("Recording")
    home = np.array(states[-1].reference.positions)
    run(Motion.stops([0, 6], [home, home + np.array([0, 3])]), 400)
    recorder.send_signal(signal.SIGINT)
    recorder.ends(1, "elbow ends at about")
    assert (lab.folder / "pick.csv").exists()


def test_it_never_overwrites_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pick.csv").write_text("mine")
    assert main(RECORD) == 2 and "exists already" in capsys.readouterr().err
    assert (tmp_path / "pick.csv").read_text() == "mine"


@pytest.mark.parametrize("step", [0, 0.5])
def test_neither_a_smooth_start_nor_a_real_jump_is_taken_for_a_restart(step):
    time, states = sampled(SWING, 50)
    positions = states[:, 0] + step * (time[:, None] > 1.8)
    samples = Samples(JOINTS, time, positions, time, str)
    assert np.array_equal(without_restarts(samples).positions, positions)
