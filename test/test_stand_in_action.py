"""The stand-in's goals, controller state and lifecycle, without ROS."""

from importlib.util import find_spec

import numpy as np
import pytest

from wp_controller.errors import BadInput
from wp_controller.sim.arm.goal import ErrorCode, GoalTolerances, Status, Tolerance
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

BOTH = pytest.mark.parametrize("distribution", ["jazzy", "humble"])
ELBOW = "elbow_joint"
POSITION = {"command_interfaces": ["position"]}
P = f"gains.{ELBOW}.p"


def arm(parameters=(), **settings):
    return StandIn(SimSettings(**settings), dict(parameters), log=lambda _: None)


def run(robot, duration):
    """The states that were published."""
    cycles = range(round(duration / robot.period))
    return [state for _ in cycles if (state := robot.step() or robot.controller_state())]


def motion(robot, distance=0.2, duration=1.0):
    zeros = 0 * robot.arm.home
    return robot.controller.joints, [Point(duration, robot.arm.home + distance, zeros, zeros)]


def acting_p(robot):
    """The elbow's, by regression of the output on the errors."""
    states = run(robot, 0.2)
    errors = [[s.error.positions[2], s.error.velocities[2]] for s in states]
    return np.linalg.lstsq(errors, [s.output.effort[2] for s in states], rcond=None)[0][0]


@BOTH
def test_a_goal_succeeds_and_a_hold_of_its_last_point_restarts_the_time(distribution):
    robot = arm({**POSITION, "state_publish_rate": 250.0}, distribution=distribution)
    goal = robot.send_goal(*motion(robot))
    assert run(robot, 0.9)[0].reference.time == 0 and not goal.done
    states = run(robot, 0.3)
    assert (goal.status, goal.error_code) == (Status.SUCCEEDED, ErrorCode.SUCCESSFUL)
    times = [state.reference.time for state in states]
    restart = times.index(0)
    assert times[restart - 1] == pytest.approx(1, abs=0.005)
    assert np.diff(times[restart:]) == pytest.approx(robot.period)
    assert states[-1].reference.positions == pytest.approx(robot.arm.home + 0.2)


@BOTH
def test_a_rejected_goal_leaves_the_running_one_alone(distribution):
    robot = arm(distribution=distribution)
    goal = robot.send_goal(*motion(robot))
    assert robot.send_goal(["nose"], [Point(1, [0.0])]) is None
    assert robot.send_goal(robot.controller.joints, []) is None
    run(robot, 3)
    assert goal.status == Status.SUCCEEDED


@pytest.mark.parametrize(
    ("distribution", "fate"), [("jazzy", (Status.ABORTED, -1)), ("humble", (Status.CANCELED, 0))]
)
def test_a_new_goal_preempts(distribution, fate):
    robot = arm(POSITION, distribution=distribution)
    first = robot.send_goal(*motion(robot))
    run(robot, 0.3)
    second = robot.send_goal(*motion(robot, -0.1))
    assert (first.status, first.error_code) == fate
    robot.cancel(first)
    assert run(robot, 1.2)[-1].reference.positions == pytest.approx(robot.arm.home - 0.1)
    assert second.status == Status.SUCCEEDED


def test_a_cancellation_holds_the_measured_position():
    robot = arm()
    goal = robot.send_goal(*motion(robot))
    last = run(robot, 0.5)[-1]
    robot.cancel(goal)
    assert (goal.status, goal.error_code) == (Status.CANCELED, 0)
    held = run(robot, 0.5)
    assert held[0].reference.time == 0
    assert held[-1].reference.positions == pytest.approx(last.feedback.positions)


@BOTH
def test_the_topic_replaces_a_goals_motion_and_the_goal_succeeds_elsewhere(distribution):
    robot = arm(POSITION, distribution=distribution)
    goal = robot.send_goal(*motion(robot, 0.3, 5))
    run(robot, 0.2)
    assert robot.send_trajectory(*motion(robot, -0.1, 0.5)) and not goal.done
    run(robot, 1)
    assert goal.status == Status.SUCCEEDED
    assert robot.arm.position == pytest.approx(robot.arm.home - 0.1, abs=0.01)


PATH, END = f"constraints.{ELBOW}.trajectory", f"constraints.{ELBOW}.goal"
LATE = {END: 0.05, "constraints.goal_time": 0.2}


@BOTH
@pytest.mark.parametrize(
    ("own", "asked", "code"),
    [
        ({}, {}, 0),
        ({}, {"path": {ELBOW: Tolerance(0.05)}}, -4),
        ({}, {"path": {ELBOW: Tolerance(velocity=0.1)}}, -4),
        ({PATH: 0.05}, {"path": {ELBOW: Tolerance(0)}}, -4),
        ({PATH: 0.05}, {"path": {ELBOW: Tolerance(0.5)}}, 0),
        ({PATH: 0.05}, {"path": {ELBOW: Tolerance(-1)}}, 0),
        ({PATH: 0.05}, {"path": {ELBOW: Tolerance(-1, -2)}}, -4),
        ({PATH: 0.05}, {"path": {ELBOW: Tolerance(-1), "nose": Tolerance(1)}}, -4),
        (LATE, {}, -5),
        (LATE, {"goal": {ELBOW: Tolerance(-1)}}, 0),
        (LATE, {"goal_time": -1.0}, None),
        ({}, {"goal": {ELBOW: Tolerance(0.05)}, "goal_time": 0.2}, -5),
        ({END: 0.05, "cmd_timeout": 0.2}, {}, 0),
    ],
)
def test_the_fate_of_a_goal_that_the_brakes_hold_back(distribution, own, asked, code):
    robot = arm(own, distribution=distribution, noise=0)
    robot.arm.braked = True
    goal = robot.send_goal(*motion(robot), GoalTolerances(**asked))
    last = run(robot, 1.5)[-1]
    assert (goal.error_code if goal.done else None) == code
    if code:
        assert goal.status == Status.ABORTED
        assert last.reference.positions == pytest.approx(robot.arm.position)


def test_tolerances_load_with_a_goal_and_then_bind_the_topic_too():
    def abandons(send):
        send(*motion(robot))
        return abs(run(robot, 1.2)[-1].error.positions).max() < 0.01

    robot = arm()
    robot.arm.braked = True
    robot.set_parameters({PATH: 0.05})
    assert not abandons(robot.send_trajectory)
    assert abandons(robot.send_goal)
    assert abandons(robot.send_trajectory)


@pytest.mark.parametrize(
    ("distribution", "parameters", "count"),
    [("jazzy", {}, 250), ("humble", {}, 50), ("humble", {"state_publish_rate": 125.0}, 125)],
)
def test_the_state_comes_every_cycle_or_at_humbles_rate(distribution, parameters, count):
    states = run(arm(parameters, distribution=distribution), 1)
    assert len(states) == count
    assert states[0].speed_scaling_factor == (1 if distribution == "jazzy" else None)


@pytest.mark.parametrize(
    ("commands", "measured", "output"),
    [
        (["effort"], ["position", "velocity"], ["effort"]),
        (["velocity"], ["position", "velocity"], ["velocities"]),
        (["position"], ["position", "velocity"], ["positions"]),
        (["position"], ["position"], ["positions"]),
        (["position", "velocity"], ["position", "velocity"], ["positions", "velocities"]),
    ],
)
def test_the_state_holds_what_the_interfaces_give(commands, measured, output):
    def filled(point):
        return [name for name, value in vars(point).items() if np.shape(value) == (6,)]

    robot = arm({"command_interfaces": commands, "state_interfaces": measured})
    robot.send_goal(*motion(robot))
    *_, before, state = run(robot, 0.5)
    assert filled(state.reference) == ["positions", "velocities", "accelerations"]
    assert filled(state.output) == output
    assert filled(state.feedback) == filled(state.error) == filled(state.reference)[: len(measured)]
    assert state.error.positions == pytest.approx(
        state.reference.positions - state.feedback.positions
    )
    assert np.any(state.error.velocities) == (commands != ["position"])
    if "position" in commands:
        assert before.output.positions == pytest.approx(state.reference.positions)


def test_a_pid_needs_a_measured_velocity():
    with pytest.raises(BadInput, match="state_interfaces"):
        arm({"state_interfaces": ["position"]})


@BOTH
def test_an_inactive_controller_is_silent_and_deaf_while_the_brakes_hold(distribution):
    robot = arm(distribution=distribution, gravity_compensation=0)
    goal = robot.send_goal(*motion(robot))
    run(robot, 0.5)
    robot.deactivate()
    stopped = robot.arm.position
    assert (goal.status, goal.error_code) == (Status.ABORTED, ErrorCode.INVALID_GOAL)
    assert robot.controller_state() is robot.send_goal(*motion(robot)) is None
    assert not robot.send_trajectory(*motion(robot))
    assert run(robot, 1) == []
    assert robot.arm.position == pytest.approx(stopped)
    robot.activate()
    assert run(robot, 1)[-1].reference.positions == pytest.approx(stopped, abs=1e-3)


@BOTH
def test_gains_written_while_inactive_wait_for_the_next_write(distribution):
    robot = arm({P: 300.0}, distribution=distribution, active=False)
    robot.set_parameters({P: 100.0})
    robot.activate()
    assert (robot.parameters[P], acting_p(robot)) == (100, pytest.approx(300))
    robot.set_parameters({"cmd_timeout": 0.0})
    assert acting_p(robot) == pytest.approx(100)


def test_under_position_commands_an_activation_keeps_the_last_command():
    robot = arm(POSITION)
    robot.restart()
    assert run(robot, 0.1)[-1].reference.positions == pytest.approx(robot.arm.home)


def test_humble_declares_every_key_and_jazzy_only_its_own():
    given = {f"gains.{ELBOW}.i_clamp_max": 5.0, f"gains.{ELBOW}.normalize_error": False, "x": 1}
    humble, jazzy = arm(given, distribution="humble").parameters, arm(given).parameters
    assert [name in humble for name in given] == [True, True, True]
    assert [name in jazzy for name in given] == [True, False, False]
    assert "state_publish_rate" in humble.keys() - jazzy.keys()


def test_speed_scaling_slows_the_trajectorys_time_but_not_its_velocities():
    robot = arm(POSITION, speed_scaling=0.5)
    goal = robot.send_goal(*motion(robot))
    half = run(robot, 1 + robot.period)[-1]
    assert (half.reference.time, half.feedback.time) == pytest.approx((0.5, 1))
    assert half.reference.velocities == pytest.approx(0.2 * 1.875, rel=0.05)
    assert half.speed_scaling_factor == 0.5
    robot.change_settings({"speed_scaling": 0.0})
    assert run(robot, 2)[-1].reference.time == half.reference.time and not goal.done
    robot.change_settings({"speed_scaling": 1.0})
    run(robot, 0.52)
    assert goal.status == Status.SUCCEEDED


@pytest.mark.parametrize("change", [{"speed_scaling": -0.1}, {"payload": np.nan}, {"delay": 2}])
def test_a_bad_live_change_is_refused(change):
    robot = arm()
    with pytest.raises(BadInput, match=next(iter(change))):
        robot.change_settings(change)
    assert robot.settings == SimSettings()


def test_a_driver_can_report_effort_as_zeros():
    assert arm(gravity_compensation=0, zero_effort=True).joint_state()["effort"] == [0] * 6


@pytest.mark.parametrize("delay", [0, 3])
def test_an_echo_is_the_output_of_some_cycles_earlier_plus_a_constant(delay):
    robot = arm(POSITION, echo=True, echo_offset=0.01, delay=delay)
    robot.send_goal(*motion(robot))
    states = run(robot, 1)
    feedback = np.array([state.feedback.positions for state in states])
    output = np.array([state.output.positions for state in states])
    assert feedback[delay + 1 :] - output[: -delay - 1] == pytest.approx(0.01)
    assert robot.joint_state()["position"] == pytest.approx(feedback[-1])
