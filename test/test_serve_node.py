"""`wp-controller serve` between a client and the stand-in, as real ROS 2 processes.

Motion is judged on the controller's own states and clock, so a busy machine only slows it down.
"""

import math
import os
import signal
import threading
import time
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from builtin_interfaces.msg import Duration
from lab import Lab
from programs import is_alive, until
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.qos import qos_profile_action_status_default
from serving_bench import HOME, JOINTS, POSITION, SAG, URDF, learned, move, waypoints, write_run
from trajectory_msgs.msg import JointTrajectory

from wp_controller.errors import BadInput
from wp_controller.rigs.trajectory_controller.ros_link import Address
from wp_controller.ros.control_msgs import (
    FollowJointTrajectory,
    JointTolerance,
    JointTrajectoryControllerState,
)
from wp_controller.ros.messages import nanoseconds, seconds
from wp_controller.serving import client as client_module
from wp_controller.serving.client import RECENT, ControllerClient
from wp_controller.serving.messages import Writer, read_request
from wp_controller.serving.planner import Uncorrected
from wp_controller.serving.stop_action import QUIET, CancelOurGoal
from wp_controller.serving.trajectory import LINEAR, Request, SplineTrajectory

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo"),
    pytest.mark.xdist_group("serve"),  # they share one stand-in
]

DIRECT, SERVED = "arm_controller", "arm_controller_corrected"
AWAY = HOME + np.array([-0.45, 0.4])
RATE = {"update_rate": 125}  # Hz; the tests' processor time grows with it
Result = FollowJointTrajectory.Result


def done(future):
    until(future.done)
    return future.result()


class Bench:
    """The stand-in, its states, and a client of the controller and of the node."""

    def __init__(self, lab):
        self.lab = lab
        self.states = lab.collect(
            JointTrajectoryControllerState, f"{DIRECT}/controller_state", qos=1
        )
        self.clients = {
            name: lab.action(FollowJointTrajectory, f"{name}/follow_joint_trajectory")
            for name in (DIRECT, SERVED)
        }
        self.topic = lab.node.create_publisher(JointTrajectory, f"{SERVED}/joint_trajectory", 1)
        sim = {"sim.urdf": str(URDF), "sim.pose": HOME.tolist(), "sim.servo.sag": SAG}
        sim |= {"sim.rate": 10.0, "sim.clock_offset": -1e6}
        unchecked = {"ROS_PYTHON_CHECK_FIELDS": "0"}
        self.arm = lab.python(
            "-m", "wp_controller.ros.arm_node", parameters=sim | POSITION | RATE, env=unchecked
        )
        self.run = write_run(lab.out, lab.namespace, learned(**RATE))
        self.node = lab.cli("serve", self.run)
        self.node.says("Serving")
        until(lambda: self.states, describe=lambda: self.arm.output)

    def start(self, name, *options, run=None):
        action = f"{name}/follow_joint_trajectory"
        self.clients[name] = self.lab.action(FollowJointTrajectory, action)
        words = ("serve", run or self.run, *options, "--ros-args", "-r", f"__node:={name}")
        return self.lab.cli(*words)

    @property
    def measured(self):
        return np.array(self.states[-1].feedback.positions)

    @property
    def moving(self):
        return np.abs(self.states[-1].reference.velocities).max() > 0.01

    @property
    def time(self):
        """The controller's, in s."""
        return seconds(self.states[-1].header.stamp)

    def wait(self, seconds):
        end = self.time + seconds
        until(lambda: self.time >= end)

    def assert_stops_short(self):
        """A slow goal from HOME comes to rest before its end."""
        until(lambda: not self.moving)
        assert self.measured[1] < HOME[1] + 1.4

    def ask(self, method, *arguments):
        """rclpy can lose an action's answer, unless the thread that spins sends the request."""
        return done(self.lab.node.executor.create_task(method, *arguments))

    def ending(self, handle):
        reply = done(self.ask(handle.get_result_async))
        return reply.status, reply.result.error_code

    def cancel(self, handle):
        assert done(self.ask(handle.cancel_goal_async)).goals_canceling

    def send(self, request, to=SERVED, feedback=None, **fields):
        until(self.clients[to].server_is_ready)
        goal = FollowJointTrajectory.Goal(trajectory=Writer().write(request), **fields)
        return done(self.ask(self.clients[to].send_goal_async, goal, feedback))

    def go(self, pose, to=SERVED):
        handle = self.send(Request(JOINTS, waypoints([0.6], [pose])), to)
        assert self.ending(handle)[0] == GoalStatus.STATUS_SUCCEEDED
        self.wait(0.15)

    def slow_goal(self, to=SERVED, **fields):
        """A goal that is under way, and will be for a long time."""
        far = self.measured + np.array([0, 1.5])
        handle = self.send(Request(JOINTS, waypoints([30.0], [far], LINEAR)), to, **fields)
        self.wait(0.2)
        until(lambda: self.moving)
        return handle

    def set(self, name, value):
        self.lab.set(DIRECT, {name: value})


def client_of(lab):
    """A client of a controller that the lab's own node plays."""
    process = SimpleNamespace(node=lab.node, wake=lambda: None)
    return ControllerClient(process, Address(f"{lab.namespace}/lab", JOINTS, "position"))


def test_no_command_starts_from_a_state_that_is_old_or_has_no_positions(lab, monkeypatch):
    client, state = client_of(lab), JointTrajectoryControllerState(joint_names=JOINTS)
    publisher = lab.node.create_publisher(type(state), "~/controller_state", 1)
    state.reference.positions, state.error.positions = HOME.tolist(), [0.0, 0.0]
    monkeypatch.setattr(client_module, "STALE", math.inf)  # so that the controller stays active
    monkeypatch.setattr(client_module, "STATE_TIMEOUT", 2 * RECENT)
    until(lambda: publisher.publish(state) or client.recent_state())
    until(lambda: client.recent_state() is None, 30)
    assert client.state()

    state.reference.positions = []  # zeros in their place would send the arm to zero at once
    until(lambda: publisher.publish(state) or client.state() is None, 30)


def test_a_goal_that_a_busy_controller_accepts_late_is_stopped_too(lab, monkeypatch):
    received, handles = threading.Event(), []

    def accept_late(_):
        received.set()
        time.sleep(2 * QUIET)
        return GoalResponse.ACCEPT

    def cancel(handle):
        lab.node.executor.create_task(handle.canceled)
        return CancelResponse.ACCEPT

    def serve():
        callbacks = {"goal_callback": accept_late, "handle_accepted_callback": handles.append}
        action = FollowJointTrajectory, "~/follow_joint_trajectory", lambda _: Result()
        return ActionServer(lab.node, *action, cancel_callback=cancel, **callbacks)

    done(lab.node.executor.create_task(serve))
    client = client_of(lab)
    until(client.connected)
    monkeypatch.setattr(client_module, "REPLY_TIMEOUT", 0.0)
    client.send(FollowJointTrajectory.Goal())
    monkeypatch.setattr(client_module, "REPLY_TIMEOUT", 90.0)
    until(received.is_set)
    CancelOurGoal(client).carry_out(0.0)
    assert [handle.status for handle in handles] in (
        [GoalStatus.STATUS_CANCELING],
        [GoalStatus.STATUS_CANCELED],
    )


def test_the_watchdog_does_not_import_the_planner_or_its_splines(lab):
    block = "import sys; sys.modules['scipy.interpolate'] = None"
    lab.python("-c", f"{block}; import wp_controller.serving.stop_action").ends(0)


def test_messages_keep_each_points_fields_and_malformed_ones_are_left_alone():
    writer, full = Writer(), move(HOME, AWAY).trajectory
    writer.write(Request(JOINTS, full))
    fields = np.arange(11) % 3 + 1
    mixed = SplineTrajectory(
        full.times, full.knots * (np.arange(3)[:, None] < fields)[..., None], fields
    )
    message = writer.write(Request(JOINTS, mixed, 5_000_000_007))
    read = read_request(message)
    assert (read.stamp, read.trajectory.fields.tolist()) == (5_000_000_007, fields.tolist())
    assert read.trajectory.knots.tolist() == mixed.knots.tolist()

    message.points[4].velocities = [0.0]
    with pytest.raises(Uncorrected, match="one value for each joint"):
        read_request(message)
    message.points = [message.points[0]] * 20_001
    with pytest.raises(BadInput, match="limit is 20,000"):
        read_request(message)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("serve"), forks="WP_KILLS" not in os.environ) as lab:
        yield Bench(lab)


@pytest.fixture
def bench(shared):
    shared.go(HOME)
    yield shared
    assert shared.node.poll() is None, shared.node.output


def test_a_goal_is_tracked_better_and_its_feedback_is_about_the_path(bench):
    errors = {}
    for to in (DIRECT, SERVED):
        request, feedback = move(bench.measured, AWAY), []
        handle = bench.send(request, to, lambda message, to=feedback: to.append(message.feedback))
        assert bench.ending(handle) == (GoalStatus.STATUS_SUCCEEDED, Result.SUCCESSFUL)
        assert feedback
        for each in feedback:
            wanted = request.trajectory.positions(seconds(each.desired.time_from_start))
            assert each.desired.positions == pytest.approx(wanted, abs=1e-6)
            assert each.error.positions == pytest.approx(wanted - each.actual.positions, abs=1e-6)
        errors[to] = np.sqrt(np.mean([np.square(each.error.positions) for each in feedback]))
        bench.go(HOME)
    assert errors[SERVED] < errors[DIRECT] / 10


def test_preemption_and_cancellation_are_passed_on_and_the_weight_stays_carried(bench):
    first, second = bench.slow_goal(), bench.slow_goal()
    assert bench.ending(first) == (GoalStatus.STATUS_ABORTED, Result.INVALID_GOAL)
    bench.cancel(second)
    assert bench.ending(second)[0] == GoalStatus.STATUS_CANCELED
    bench.wait(0.4)
    assert not bench.moving
    assert abs(bench.measured[0] - HOME[0]) < SAG / 2  # under the controller's own hold, it sinks

    third = bench.slow_goal()
    bench.go(HOME, DIRECT)
    assert bench.ending(third) == (GoalStatus.STATUS_ABORTED, Result.INVALID_GOAL)


def test_tolerances_are_judged_against_the_path(bench):
    def tolerance(position):
        return [JointTolerance(name="shoulder", position=position)]

    tight = {"path_tolerance": tolerance(0.006), "goal_tolerance": tolerance(0.003)}
    assert bench.ending(bench.send(move(bench.measured, AWAY), **tight))[1] == Result.SUCCESSFUL
    assert bench.ending(bench.send(move(bench.measured, HOME), DIRECT, **tight))[1] == -4
    bench.go(HOME)

    # The braked arm stays within the widened tolerances, so only the node can notice.
    bench.lab.call(f"{DIRECT}/protective_stop")
    try:
        nudge = move(bench.measured, bench.measured + np.array([0.006, 0]), 1.0)
        stuck = bench.send(nudge, path_tolerance=tolerance(0.002))
        assert bench.ending(stuck) == (GoalStatus.STATUS_ABORTED, Result.PATH_TOLERANCE_VIOLATED)
        soon = Duration(nanosec=200_000_000)
        short = bench.send(nudge, goal_tolerance=tolerance(0.002), goal_time_tolerance=soon)
        assert bench.ending(short) == (GoalStatus.STATUS_ABORTED, Result.GOAL_TOLERANCE_VIOLATED)
    finally:
        bench.lab.call(f"{DIRECT}/release")


def test_a_running_goal_follows_the_speed_slider(bench):
    def newest_goal(message):
        return max(nanoseconds(each.goal_info.stamp) for each in message.status_list)

    status = f"{DIRECT}/follow_joint_trajectory/_action/status"
    goals = bench.lab.collect(
        GoalStatusArray, status, newest_goal, qos_profile_action_status_default
    )
    swings = waypoints(1.2 * np.arange(20), [HOME, HOME + np.array([0, 0.6])] * 10)
    feedback = []
    earlier = until(lambda: goals)[-1]
    handle = bench.send(Request(JOINTS, swings), feedback=feedback.append)
    until(lambda: goals[-1] > earlier)
    at_full_speed = goals[-1]
    bench.set("sim.speed_scaling", 0.6)
    try:
        until(lambda: goals[-1] > at_full_speed)
        first = len(feedback)
        until(lambda: len(feedback) > first + 30)
        bench.cancel(handle)
    finally:
        bench.set("sim.speed_scaling", 1.0)
    errors = [abs(message.feedback.error.positions[1]) for message in feedback[first:]]
    assert np.median(errors) < 0.004  # about 0.002, and over 0.006 with the plan for full speed


def test_bad_goals_are_rejected_and_leave_a_running_one_alone(bench):
    running = bench.slow_goal()
    assert not bench.send(move(HOME, AWAY, joints=["shoulder", "wrist"])).accepted
    assert "do not match" in bench.arm.output
    assert not bench.send(move(HOME, [math.nan, 0])).accepted
    bench.cancel(running)


def test_the_topic_takes_whole_trajectories_and_streams(bench):
    until(bench.topic.get_subscription_count)
    bench.topic.publish(Writer().write(move(bench.measured, AWAY)))
    until(lambda: np.abs(bench.measured - AWAY).max() < 0.002)
    bench.go(HOME, DIRECT)
    assert np.abs(bench.measured - HOME).max() > SAG / 2

    def streamed():
        bench.topic.publish(Writer().write(Request(JOINTS, waypoints([0.0], [HOME], LINEAR))))
        time.sleep(0.02)
        return np.abs(bench.measured - HOME).max() < 0.002

    until(streamed)


@contextmanager
def frozen(bench):
    """Freezes the node until its watchdog has acted. Afterwards, waits until it serves again."""
    watchdog, served = bench.node.watchdog, bench.node.output.count("Serving")
    bench.node.send_signal(signal.SIGSTOP)
    try:
        until(lambda: not is_alive(watchdog))
        yield
    finally:
        bench.node.send_signal(signal.SIGCONT)
    until(lambda: bench.node.output.count("Serving") > served)


def test_the_watchdog_leaves_the_goal_of_another_client_alone(bench):
    bench.slow_goal()
    running = bench.slow_goal(DIRECT)
    with frozen(bench):
        bench.cancel(running)  # only a goal that still runs can be cancelled


def test_the_goal_of_a_frozen_node_is_stopped_and_the_node_recovers(bench):
    handle = bench.slow_goal()
    with frozen(bench):
        bench.assert_stops_short()
    assert bench.ending(handle)[0] in (GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)
    bench.go(HOME)


def test_a_simulated_run_needs_force_and_sigint_aborts_the_goal(bench):
    run = write_run(bench.lab.folder / "demo", bench.lab.namespace, simulated=True)
    refused, forced = bench.start("refused", run=run), bench.start("forced", "--force", run=run)
    refused.ends(1, "the run was simulated")
    forced.says("Serving")
    result = bench.ask(bench.slow_goal("forced").get_result_async)
    forced.send_signal(signal.SIGINT)
    forced.ends(0, "Going ahead, although")
    assert done(result).status == GoalStatus.STATUS_ABORTED
    bench.assert_stops_short()


def test_a_kill_at_any_moment_of_a_goal_leaves_the_arm_at_rest_and_it_never_jumps(bench):
    """Set WP_KILLS for a longer campaign, spread evenly from the goal's sending to its end."""
    kills, duration, log = int(os.environ.get("WP_KILLS", 1)), 3.0, bench.run / "guardian.log"
    delays = np.linspace(0, duration + 0.37, kills) if kills > 1 else [duration / 3]
    for kill, delay in enumerate(delays):
        if kill:
            bench.go(HOME)
        node = bench.start(name := f"killed_{kill}")
        node.says("Serving")
        until(bench.clients[name].server_is_ready)
        watchdog, rescues = node.watchdog, log.read_text().count("the plant is safe")
        first, start = len(bench.states), bench.measured
        goal = FollowJointTrajectory.Goal(trajectory=Writer().write(move(start, AWAY, duration)))
        bench.ask(bench.clients[name].send_goal_async, goal)
        bench.wait(delay)
        node.kill()
        until(lambda watchdog=watchdog: not is_alive(watchdog))
        assert log.read_text().count("the plant is safe") == rescues + 1

        bench.wait(0.1)
        stopped = len(bench.states) - 1
        bench.wait(0.3)
        states = bench.states[first:]
        times = np.array([seconds(state.header.stamp) for state in states])
        reference = np.array([state.reference.positions for state in states])
        measured = np.array([state.feedback.positions for state in states])
        assert not np.ptp(reference[stopped - first :], axis=0).any()

        way = AWAY - start
        progress = (measured - start) @ way / (way @ way)
        off_path = np.abs(measured - start - np.outer(progress.clip(0, 1), way)).max()
        top_speed = 1.875 * np.abs(way).max() / duration  # rad/s, of a minimum-jerk move
        excess = (np.abs(np.diff(measured, axis=0)).max(axis=1) - top_speed * np.diff(times)).max()
        print(
            f"killed after {delay:.2f} s: at rest {progress[-1]:.0%} of the way, at most "
            f"{1e3 * off_path:.1f} mrad off the path, largest jump {1e3 * max(excess, 0):.1f} mrad"
        )
        assert max(off_path, excess) < 2 * SAG  # once it is stopped, the arm sags
        assert np.abs(reference - measured).max() < 4 * SAG
        assert (np.maximum.accumulate(progress) - progress).max() < 0.05
