"""The stand-in's position drives, its payload and its prismatic joints."""

from importlib.util import find_spec

import numpy as np
import pytest

from wp_controller.sim.arm.goal import Status
from wp_controller.sim.arm.settings import ServoSettings
from wp_controller.sim.arm.stand_in import UR5, SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

POSITION = {"command_interfaces": ["position"], "state_interfaces": ["position"]}
FLAWLESS = {"sag": 0.0, "dead_band": 0.0, "encoder": 0.0}
GANTRY = """<robot name="gantry"><link name="frame"/>
  <link name="beam"><inertial><mass value="20"/></inertial></link>
  <link name="quill"><inertial><mass value="4"/></inertial></link>
  <joint name="across" type="prismatic"><parent link="frame"/><child link="beam"/>
    <limit lower="0" upper="0.8" effort="600" velocity="1"/></joint>
  <joint name="up" type="prismatic"><parent link="beam"/><child link="quill"/><axis xyz="0 0 1"/>
    <limit lower="-0.3" upper="0" effort="200" velocity="1"/>
    <safety_controller soft_lower_limit="-0.25" soft_upper_limit="-0.15"/></joint>
</robot>"""


def servo(urdf=UR5, **flaws):
    """An arm whose drives have only these flaws, besides their lag."""
    return StandIn(SimSettings(str(urdf), servo=ServoSettings(**FLAWLESS | flaws)), POSITION)


def follow(robot, command):
    """The measured positions, one row for each of the command's, after a rest at its start."""
    rows = np.vstack([np.repeat(command[:1], 100, axis=0), command])
    points = [Point(k * robot.period, row) for k, row in enumerate(rows)]
    robot.send_goal(robot.controller.joints, points)
    return np.array([robot.step() or robot.controller_state().feedback.positions for _ in rows])[
        100:
    ]


def ramp(robot, speed, ticks=250):
    return robot.arm.home + speed * robot.period * np.arange(ticks)[:, None]


@pytest.fixture
def gantry(tmp_path):
    (tmp_path / "gantry.urdf").write_text(GANTRY)
    return tmp_path / "gantry.urdf"


@pytest.mark.parametrize("bandwidth", [20.0, 40.0, 200.0])
def test_the_drives_lag_by_their_bandwidth(bandwidth):
    robot = servo(bandwidth=bandwidth)
    path = ramp(robot, 0.2)
    lag = (path - follow(robot, path))[-1] / 0.2
    assert lag == pytest.approx(1.4 / bandwidth, rel=0.15, abs=0.004)


def test_gravity_pulls_a_joint_away_by_up_to_the_sag():
    robot = servo(sag=0.002)
    assert 0.001 < abs(robot.arm.position - robot.arm.home).max() <= 0.002


def test_a_command_inside_the_dead_band_moves_nothing():
    def moved(step):
        robot = servo(dead_band=0.002)
        follow(robot, ramp(robot, 0) + step)
        return abs(robot.arm.position - robot.arm.home)

    assert moved(0.0015).max() < 2e-5
    assert moved(0.005).min() > 0.002


def test_positions_come_in_the_encoders_steps():
    robot = servo(encoder=0.0015)
    counts = follow(robot, ramp(robot, 0.1)) / 0.0015
    assert counts == pytest.approx(np.rint(counts))


def test_the_default_drives_leave_a_learner_room_to_cut_the_error_thirtyfold():
    robot = StandIn(SimSettings(), POSITION)
    phase = np.linspace(0, np.pi, 1000)[:, None]
    path = robot.arm.home + 0.3 * np.sin(phase) ** 2 * np.sin(2 * phase)
    command, errors = path, []
    for _ in range(3):
        errors.append(path - follow(robot, command))
        command = command + errors[-1][np.minimum(np.arange(1000) + 10, 999)]
    assert np.linalg.norm(errors[0]) > 30 * np.linalg.norm(errors[-1])


def test_a_payload_weighs_and_has_inertia_until_it_is_taken_off(gantry):
    robot = servo(gantry)
    robot.change_settings({"payload": 2.0})
    follow(robot, ramp(robot, 0))
    assert robot.joint_state()["effort"] == pytest.approx([0, 2 * 9.81], abs=0.5)
    assert robot.arm.position[1] < robot.arm.home[1] - 0.002
    robot.change_settings({"payload": 0.0})
    follow(robot, ramp(robot, 0))
    assert robot.arm.position == pytest.approx(robot.arm.home)

    def overshoot(payload):
        robot.change_settings({"payload": payload})
        follow(robot, ramp(robot, 0))
        robot.send_goal(["across", "up"], [Point(0, robot.arm.home + 0.005)])
        return max(robot.step() or robot.arm.position[0] for _ in range(100)) - robot.arm.home[0]

    assert overshoot(20.0) > overshoot(0.0) + 3e-4


def test_no_driver_compensates_for_a_payload():
    def sag(payload):
        robot = StandIn(SimSettings(gravity_compensation=1, payload=payload))
        return abs(robot.arm.position - robot.arm.home).max()

    assert sag(2.0) > 0.01 > 0.001 > sag(0.0)


@pytest.mark.parametrize("interface", ["effort", "velocity", "position"])
def test_prismatic_joints_start_inside_the_soft_limits_and_can_pass_them(interface, gantry):
    robot = StandIn(SimSettings(str(gantry)), {"command_interfaces": [interface]})
    assert robot.arm.home == pytest.approx([0.4, -0.2])
    goal = robot.send_goal(["up", "across"], [Point(1, [-0.05, 0.6], [0, 0])])
    for _ in range(750):
        robot.step()
    assert goal.status == Status.SUCCEEDED
    assert robot.arm.position == pytest.approx([0.6, -0.05], abs=0.02)
