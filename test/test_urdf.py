"""Soft limits, ros2_control tags and the fingerprint of a URDF."""

import math

import pytest

from wp_controller.errors import BadInput
from wp_controller.files.urdf import command_interfaces, fingerprint, hardware_plugins, joint_limits

LINK = """<link name="arm"><visual><geometry><mesh filename="a.dae"/></geometry></visual>
  <inertial><origin xyz="0 0 0.25"/><mass value="2"/>
  <inertia ixx="0.1" iyy="0.2" izz="0.15" ixy="0" ixz="0" iyz="0"/></inertial></link>"""
SOFT = '<safety_controller soft_lower_limit="-1.85" soft_upper_limit="0.85" k_velocity="1"/>'
JOINT = f"""<joint name="lift" type="revolute"><parent link="base"/><child link="arm"/>
  <origin xyz="0 0 0.5" rpy="0 1.5707963267949 0"/><axis xyz="1 0 0"/>
  <limit lower="-2" upper="1" effort="50" velocity="3"/>{SOFT}</joint>"""
CONTROL = """<ros2_control name="arm" type="system">
  <hardware><plugin> maker/Arm </plugin><param name="port">ttyUSB0</param></hardware>
  <joint name="lift"><command_interface name="position"/><command_interface name="velocity"/>
    <state_interface name="effort"/></joint>
  <joint name="passive"><state_interface name="position"/></joint>
  <gpio name="io"><command_interface name="light"/></gpio></ros2_control>
<ros2_control name="hand" type="system"><hardware><plugin>maker/Hand</plugin></hardware>
  <joint name="pinch"><command_interface name="effort"/></joint></ros2_control>"""
ROBOT = f'<robot name="one"><link name="base"/>{LINK}{JOINT}{CONTROL}</robot>'


def changed(old, new):
    assert old in ROBOT
    return ROBOT.replace(old, new)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ROBOT, (-1.85, 0.85)),
        (changed('"0.85"', '"7"'), (-1.85, 1)),
        (changed('soft_lower_limit="-1.85"', ""), (-2, 0.85)),
        (changed(SOFT, '<safety_controller k_velocity="1"/>'), (-2, 1)),
        (changed('"-1.85" soft_upper_limit="0.85"', '"0" soft_upper_limit="0"'), (-2, 1)),
        (changed("revolute", "continuous"), (-math.inf, math.inf)),
    ],
)
def test_soft_limits_only_ever_tighten_the_range(text, expected):
    limits = joint_limits(text)["lift"]
    assert (limits.lower, limits.upper) == expected


def test_the_hard_limits_can_be_asked_for():
    assert joint_limits(ROBOT, hard=True) == joint_limits(changed(SOFT, ""))


def test_the_ros2_control_tags_give_each_joints_interfaces_and_plugin():
    interfaces = {"lift": ["position", "velocity"], "passive": [], "pinch": ["effort"]}
    plugins = {"lift": "maker/Arm", "passive": "maker/Arm", "pinch": "maker/Hand"}
    assert (command_interfaces(ROBOT), hardware_plugins(ROBOT)) == (interfaces, plugins)
    assert command_interfaces(changed(CONTROL, "")) == hardware_plugins(changed(CONTROL, "")) == {}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LINK + JOINT, f"{JOINT}\n\n<!-- moved -->{LINK}"),
        ('lower="-2" upper="1"', "upper='1.0'   lower='-2e0'"),
        ('"0 1.5707963267949 0"', '" -0  1.570796327 6e-17"'),
        ('<axis xyz="1 0 0"/>', ""),
        ('<origin xyz="0 0 0.25"/>', '<origin rpy="0 0 0" xyz="0 0 .25"/>'),
        ("a.dae", "package://elsewhere/b.stl"),
        ("ttyUSB0", "ttyUSB1"),
        (CONTROL, ""),
        (SOFT, ""),
        ('name="one"', 'name="two"'),
    ],
)
def test_the_fingerprint_ignores_how_a_robot_is_written(old, new):
    assert fingerprint(changed(old, new)) == fingerprint(ROBOT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('value="2"', 'value="2.01"'),
        ('iyy="0.2"', 'iyy="0.21"'),
        ("0 0 0.25", "0 0.25 0"),
        ("0 0 0.5", "0 0 0.501"),
        ("1.5707963267949", "0"),
        ('xyz="1 0 0"', 'xyz="-1 0 0"'),
        ('effort="50"', 'effort="28"'),
        ('upper="1"', 'upper="1.1"'),
        ("revolute", "prismatic"),
        ('<parent link="base"/>', '<parent link="other"/>'),
    ],
)
def test_the_fingerprint_tells_robots_apart(old, new):
    assert fingerprint(changed(old, new)) != fingerprint(ROBOT)


def test_the_fingerprint_names_what_is_not_a_number():
    with pytest.raises(BadInput, match=r"'lift'.*origin xyz.*not a number"):
        fingerprint(changed("0 0 0.5", "0 0 ${height}"))
