"""`wp-controller record`, on the stand-in."""

import signal
from importlib.util import find_spec

import numpy as np
import pytest
from motion_files import JOINTS, SWING, sampled

from wp_controller.cli import main
from wp_controller.cli.record import new_file
from wp_controller.motion.files import read_motion
from wp_controller.motion.files.capture import without_restarts
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.path import Motion

RECORD = ("record", "--controller", "arm_controller", "--out", "pick.csv")
RATE = 125  # Hz of the controller


@pytest.mark.ros
@pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")
def test_it_keeps_a_whole_motion_and_says_when_nothing_moved_or_it_was_cut_off(lab):
    from lab import ROOT, until
    from trajectory_msgs.msg import JointTrajectory

    from wp_controller.rigs.trajectory_controller.ros_link import trajectory_message
    from wp_controller.ros.control_msgs import JointTrajectoryControllerState

    states = lab.collect(JointTrajectoryControllerState, "arm_controller/controller_state")
    topic = lab.node.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 1)
    sim = {"sim.urdf": str(ROOT / "test/two_links.urdf"), "sim.gravity_compensation": 0.0}
    sim |= {"sim.rate": 10.0, "update_rate": RATE}
    lab.python("-m", "wp_controller.ros.arm_node", parameters=sim)
    until(lambda: states and topic.get_subscription_count())

    def wait(seconds):
        count = len(states) + seconds * RATE
        until(lambda: len(states) > count)

    idle = lab.cli(*RECORD[:-1], "idle.csv", "--seconds", 0.2)
    whole, cut = lab.cli(*RECORD), lab.cli(*RECORD[:-1], "cut.csv")
    idle.ends(1, "did not move")
    assert not (lab.folder / "idle.csv").exists()
    for recorder in (whole, cut):
        recorder.says("Recording shoulder, elbow")

    home, sagged = np.array(states[-1].reference.positions), np.array(states[-1].feedback.positions)
    assert np.abs(home - sagged).max() > 0.02
    wait(1.1)
    topic.publish(trajectory_message(JOINTS, Motion.stops([0, 1], [sagged, home + 0.3])))
    until(lambda: np.allclose(states[-1].reference.positions, home + 0.3))
    wait(1.1)
    whole.send_signal(signal.SIGINT)
    whole.ends(0, "Wrote pick.csv")
    motion = read_motion(lab.folder / "pick.csv", JOINTS)
    assert 1.5 < motion.duration < 2.01  # without the rest
    assert motion.start == pytest.approx(home) and motion.end == pytest.approx(home + 0.3)
    assert motion.peaks(2).max() < 4  # without the step to the measured pose

    # The elbow gets up to 0.3 rad/s, and keeps that speed for longer than the test will take.
    knots = np.zeros((4, 3, 2))
    knots[:, 0] = home + 0.3 + np.outer([0, 0.15, 10.65, 10.8], [0, 1])
    knots[1:3, 1, 1] = 0.3
    topic.publish(trajectory_message(JOINTS, Motion(np.array([0, 1, 36, 37.0]), knots)))
    until(lambda: states[-1].reference.positions[1] > home[1] + 0.5)
    cut.send_signal(signal.SIGINT)
    cut.ends(1, "elbow ends at about")
    assert (lab.folder / "cut.csv").exists()


def test_a_name_that_was_taken_during_the_recording_loses_neither_file(tmp_path):
    (tmp_path / "pick.csv").write_text("mine")
    assert new_file(tmp_path / "pick.csv") == tmp_path / "pick-2.csv"
    assert (tmp_path / "pick.csv").read_text() == "mine"


def test_it_never_overwrites_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pick.csv").write_text("mine")
    assert main(RECORD) == 2 and "exists already" in capsys.readouterr().err
    assert (tmp_path / "pick.csv").read_text() == "mine"


@pytest.mark.parametrize("step", [0, 0.5])
def test_neither_a_smooth_start_nor_a_real_jump_is_taken_for_a_restart(step):
    time, states = sampled(SWING, 50)
    positions = states[:, 0] + step * (time[:, None] > 1.8)
    samples = SampledPath(JOINTS, time, positions, time, str)
    assert np.array_equal(without_restarts(samples).positions, positions)
