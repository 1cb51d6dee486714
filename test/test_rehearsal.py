"""`demo --urdf` with the user's own robot, controller file and motion."""

import json
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from motion_files import sampled

from wp_controller.cli import main
from wp_controller.cli.rehearsal import controller_parameters
from wp_controller.errors import BadInput
from wp_controller.files.urdf import joint_limits
from wp_controller.files.xacro import read_description
from wp_controller.motion.files import write_csv
from wp_controller.motion.path import Motion
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.result import read_result

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

ROOT = Path(__file__).parent.parent
URDF = (ROOT / "test/two_links.urdf").read_text()
SLIDE = URDF.replace('"revolute"', '"prismatic"').replace('-2" upper="2', '-0.3" upper="0.3')
XACRO = SLIDE.replace('"60"', '"${2 * half}"').replace(
    'name="two_links">',
    'name="two_links" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    '<xacro:property name="half" value="30"/>',
)
CONTROLLERS = """
controller_manager:
  ros__parameters:
    update_rate: 200
    other: {type: position_controllers/JointGroupPositionController}
other:
  ros__parameters: {joints: [shoulder, elbow], command_interfaces: [position]}
wrist:
  ros__parameters: {joints: [elbow], command_interfaces: [position, velocity, acceleration]}
/**/arm:
  ros__parameters:
    joints: [$(var prefix)shoulder, elbow]
    command_interfaces: [effort]
    state_publish_rate: 50
    gains:
      $(var prefix)shoulder: {p: 432, d: 4.5e1}
      elbow: {p: 21.5, d: 2}
"""


def tagged(**offers):
    joints = "".join(
        f'<joint name="{joint}">'
        + "".join(f'<command_interface name="{name}"/>' for name in names.split())
        + "</joint>"
        for joint, names in offers.items()
    )
    return URDF.replace("</robot>", f"<ros2_control>{joints}</ros2_control></robot>")


def chosen(description=URDF, **options):
    unset = {"controllers": None, "controller": None, "interface": None, "joints": []}
    return controller_parameters(Namespace(**unset | options), description)


@pytest.fixture
def controllers(tmp_path):
    (tmp_path / "controllers.yaml").write_text(CONTROLLERS)
    return tmp_path / "controllers.yaml"


@pytest.mark.parametrize(
    ("description", "asked", "words"),
    [
        (URDF, None, "effort, since no ros2_control tag"),
        (tagged(shoulder="effort position", elbow="position effort"), None, "position, from the"),
        (tagged(shoulder="position velocity", elbow="velocity"), None, "velocity, from the URDF"),
        (tagged(shoulder="position"), "effort", "effort, as --interface"),
    ],
    ids=["no tag", "several", "one shared", "asked"],
)
def test_it_says_which_interface_it_takes(capsys, description, asked, words):
    assert chosen(description, interface=asked)["command_interfaces"] == [words.split(",")[0]]
    assert f"Command interface: {words}" in capsys.readouterr().out


def test_the_joints_are_those_asked_for_or_else_those_of_the_tag():
    assert chosen(tagged(elbow="effort"))["joints"] == ["elbow"]
    assert chosen(joints=["shoulder"])["joints"] == ["shoulder"]
    with pytest.raises(BadInput, match="Did you mean elbow"):
        chosen(joints=["elbo"])
    with pytest.raises(BadInput, match="share no interface"):
        chosen(tagged(shoulder="position", elbow="effort"))


def test_a_controller_file_gives_its_trajectory_controller(controllers, capsys):
    gains = {"shoulder.p": 432.0, "shoulder.d": 45.0, "elbow.p": 21.5, "elbow.d": 2.0}
    assert chosen(tagged(shoulder="position"), controllers=controllers) == {
        "joints": ["shoulder", "elbow"],
        "command_interfaces": ["effort"],
        "update_rate": 200,
        **{f"gains.{name}": value for name, value in gains.items()},
    }
    assert "leaves out state_publish_rate" in capsys.readouterr().out
    wrist = chosen(controllers=controllers, controller="wrist")
    assert wrist["command_interfaces"] == ["position", "velocity"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("21.5", "high", ":17: gains.elbow.p: must be a number"),
        (")shoulder,", ")hip,", ":12: .*hip"),
    ],
)
def test_a_bad_controller_file_is_refused_by_line(controllers, old, new, words):
    controllers.write_text(CONTROLLERS.replace(old, new))
    with pytest.raises(BadInput, match=words):
        chosen(controllers=controllers, controller="arm")


def test_xacro_is_expanded_where_it_is_installed(tmp_path, monkeypatch):
    pytest.importorskip("xacro")
    file = tmp_path / "robot.urdf.xacro"
    file.write_text(XACRO)
    assert joint_limits(read_description(file))["shoulder"].effort == 60
    file.write_text(XACRO.replace("2 * half", "whole"))
    with pytest.raises(BadInput, match=r"xacro failed .*whole"):
        read_description(file)
    monkeypatch.setitem(sys.modules, "xacro", None)
    with pytest.raises(BadInput, match="needs xacro"):
        read_description(file)


def test_an_arms_options_need_an_arm(capsys):
    assert main(["demo", "--joints", "elbow"]) == 2
    assert "--joints needs --urdf" in capsys.readouterr().err


def test_a_slide_in_xacro_is_rehearsed_with_its_own_gains_and_motion(tmp_path, controllers):
    pytest.importorskip("xacro")
    robot, motion = tmp_path / "robot.xacro", tmp_path / "pick.csv"
    robot.write_text(XACRO)
    time, states = sampled(Motion.stops([0, 0.7], np.array([[0.1, 1], [0.13, 1.15]])), 50)
    write_csv(motion, ["shoulder", "elbow"], time, states[:, 0])
    files = ["--urdf", robot, "--controllers", controllers, "--motion", motion]
    result = demo(tmp_path, *files, "--ros-args", "-p", "trials:=6")
    header = next(read_journal(tmp_path / "run"))
    assert header["originals"]["gains.shoulder.p"] == 432
    assert str(motion) in json.dumps(header["settings"])
    assert result["simulated"] and result["trials"] > 2 and not result["tripped"]


def test_a_position_arm_is_rehearsed_without_ros(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    (tmp_path / "robot.urdf").write_text(tagged(shoulder="position", elbow="position"))
    (slow := tmp_path / "slow.yaml").write_text(
        "a: {ros__parameters: {joints: [elbow], command_interfaces: [position], update_rate: 100}}"
    )
    brisk = ["--controllers", slow, "--ros-args", "-p", "motion.move_time:=0.6", "-p", "trials:=9"]
    result = demo(tmp_path, "--urdf", tmp_path / "robot.urdf", "--joints", "elbow", *brisk)
    shown = capsys.readouterr().out
    assert "It tunes a correction" in shown and "elbow" in shown and "shoulder" not in shown
    assert result["improved"]


def demo(folder, *words):
    assert main(["demo", "--out", *map(str, [folder / "run", *words])]) == 0
    return read_result(folder / "run")
