"""What `init` writes and what `check` refuses, for arms that are simulated without ROS."""

import math
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from simulated_link import JOINTS, SOFT, URDF, SimulatedLink

from wp_controller.cli.jobs import load_job
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.draft import draft_settings
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.arm.stand_in import SimSettings, StandIn

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

TEXT = Path(URDF).read_text()
UR = """<ros2_control name="ur" type="system">
  <hardware><plugin>ur_robot_driver/URPositionHardwareInterface</plugin></hardware>
  <joint name="shoulder"/><joint name="elbow"/></ros2_control></robot>"""
HUMBLE = {"state_publish_rate": 125.0}


def velocity(p=(2.0, 2.0)):
    gains = {f"gains.{joint}.p": value for joint, value in zip(JOINTS, p, strict=True)}
    return gains | {f"gains.{j}.d": 0.0 for j in JOINTS} | {"command_interfaces": ["velocity"]}


def survey_of(parameters=(), urdf_text=TEXT, **sim):
    settings = SimSettings(**{"urdf": URDF, "gravity_compensation": 0.0, "pose": (0.0, 0.3)} | sim)
    robot = StandIn(settings, SOFT | dict(parameters))
    return replace(SimulatedLink(robot).survey("/arm"), urdf_text=urdf_text)


@pytest.fixture
def init(tmp_path):
    def settings(survey, joints=JOINTS, amplitude=0.3):
        file = tmp_path / "arm.yaml"
        file.write_text(draft_settings(survey, "/tuner", amplitude, joints))
        return load_job(RosArguments.parse("tuner", [], file)).settings

    return settings


def refusal(survey, settings=None):
    if settings:
        return "\n".join(findings.settings_problems(survey, settings, resumed=False))
    return "\n".join(findings.problems(survey, JOINTS))


def moving(settings, **motion):
    return replace(settings, motion=replace(settings.motion, **motion))


@pytest.mark.parametrize("parameters", [{}, velocity()], ids=["effort", "soft velocity"])
def test_what_init_writes_passes_check(init, parameters):
    survey = survey_of(parameters)
    assert refusal(survey, init(survey)) == ""


def test_the_urdfs_speed_holds_on_the_closing_leg_too(init):
    survey = survey_of()
    steps = {"shoulder": (0.0, 0.4, 0.8, 1.2), "elbow": (0.35,)}  # 1.9 rad/s out, and 5.6 back
    assert "URDF's speed" in refusal(survey, moving(init(survey), waypoints=steps, move_time=0.4))


def test_soft_limits_bound_the_motion_and_the_limits(init):
    soft = '<safety_controller soft_lower_limit="-0.2" soft_upper_limit="0.3" k_velocity="2"/>'
    survey = survey_of(urdf_text=TEXT.replace("<limit lower", f"{soft}<limit lower"))
    limits = init(survey).limits
    assert -0.2 < limits.lower[0] < limits.upper[0] < 0.3
    assert "leave the URDF's range" in refusal(survey, init(survey_of()))


def test_a_driver_that_reports_amperes_gets_no_limit_in_newton_metres(init):
    ur = TEXT.replace("</robot>", UR)
    assert init(survey_of(velocity())).limits.effort == (48, 16)
    assert init(survey_of(velocity(), ur)).limits.effort == ()
    assert init(survey_of({}, ur)).limits.effort == (48, 16)  # there it limits the command


def test_on_humble_a_continuous_joint_stays_clear_of_pi_unless_the_error_wraps(init):
    near = {"distribution": "humble", "pose": (0.0, -2.9)}
    wrapping = survey_of(HUMBLE | {"gains.elbow.angle_wraparound": True}, **near)
    plain, across = survey_of(HUMBLE, **near), init(wrapping, amplitude=0.6)
    assert min(across.motion.waypoints["elbow"]) < -math.pi and refusal(wrapping, across) == ""
    assert "angle_wraparound: true" in refusal(plain, across)
    assert init(plain, amplitude=0.6).limits.lower[1] > -math.pi


def test_humble_is_known_although_its_file_has_jazzys_keys():
    survey = survey_of({"gains.elbow.i_clamp_max": 5.0}, distribution="humble")
    assert survey.humble and not survey_of().humble
    assert "state_publish_rate" in refusal(survey)


def test_an_arm_without_gains_is_offered_some_and_a_joint_without_can_be_left_out(init):
    assert "shoulder: {p: 3.0" in refusal(survey_of(velocity((0.0, 0.0))))
    survey = survey_of(velocity((2.0, 0.0)))
    settings = init(survey, ["shoulder"])
    assert {p.group for p in settings.parameters} == {"shoulder"}
    assert refusal(survey, settings) == ""


def test_heavy_sag_and_shaking_are_named(init):
    sagging = survey_of({"gains.shoulder.p": 25.0, "gains.shoulder.d": 6.0})
    assert "shoulder sags by" in refusal(sagging, init(sagging))
    shaking = survey_of({"gains.elbow.p": 3000.0, "gains.elbow.d": 1.0})
    assert "these gains oscillate" in refusal(shaking)
