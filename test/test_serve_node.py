"""`wp-controller serve` between a client and the stand-in, as real ROS 2 processes.

Motion is judged on the controller's own states and clock, so a busy machine only slows it down.
"""

import math
import signal
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from lab import Lab, is_alive, until
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from serving_bench import HOME, JOINTS, POSITION, SAG, URDF, move, waypoints, write_run
from trajectory_msgs.msg import JointTrajectory

from wp_controller.errors import BadInput
from wp_controller.ros.control_msgs import (
    FollowJointTrajectory,
    JointTolerance,
    JointTrajectoryControllerState,
)
from wp_controller.serving.messages import Writer, nanoseconds, read_request
from wp_controller.serving.planner import Uncorrected
from wp_controller.serving.trajectory import LINEAR, Request, Trajectory

pytestmark = pytest.mark.ros

DIRECT, SERVED = "arm_controller", "arm_controller_corrected"
AWAY = HOME + np.array([-0.45, 0.4])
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
        self.arm = lab.python("-m", "wp_controller.ros.arm_node", parameters=sim | POSITION)
        self.run = write_run(lab.out, lab.namespace)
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

    def wait(self, seconds):
        end = nanoseconds(self.states[-1].header.stamp) + seconds * 1e9
        until(lambda: nanoseconds(self.states[-1].header.stamp) > end)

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
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        service = f"{DIRECT}/set_parameters_atomically"
        self.lab.call(service, SetParametersAtomically, parameters=parameters)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("serve")) as lab:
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
        for each in feedback:
            wanted = request.trajectory.positions(nanoseconds(each.desired.time_from_start) / 1e9)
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
    feedback = []
    handle = bench.send(move(HOME, HOME + np.array([0, 1.0]), 1.6), feedback=feedback.append)
    bench.set("sim.speed_scaling", 0.6)
    try:
        assert bench.ending(handle)[0] == GoalStatus.STATUS_SUCCEEDED
    finally:
        bench.set("sim.speed_scaling", 1.0)
    errors = [abs(message.feedback.error.positions[1]) for message in feedback]
    assert np.median(errors) < 0.004  # 0.009 with the correction for full speed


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


def test_a_node_that_ends_has_its_goal_stopped_and_nobody_elses(bench):
    killed, bystander = bench.start("killed"), bench.start("bystander")
    for node in (killed, bystander):
        node.says("Serving")
    watchdogs = killed.watchdog, bystander.watchdog
    bench.slow_goal("bystander")
    bench.slow_goal("killed")
    bystander.kill()
    until(lambda: not is_alive(watchdogs[1]))
    assert bench.moving
    killed.kill()
    until(lambda: not bench.moving, 15)
    until(lambda: not is_alive(watchdogs[0]))
    assert (bench.run / "guardian.log").read_text().count("the plant is safe") >= 2


def test_the_goal_of_a_frozen_node_is_stopped_and_the_node_recovers(bench):
    handle, served = bench.slow_goal(), bench.node.output.count("Serving")
    bench.node.send_signal(signal.SIGSTOP)
    until(lambda: not bench.moving, 15)
    bench.node.send_signal(signal.SIGCONT)
    assert bench.ending(handle)[0] in (GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)
    until(lambda: bench.node.output.count("Serving") > served)
    bench.go(HOME)


def test_a_simulated_run_needs_force_and_sigint_aborts_the_goal(shared):
    run = write_run(shared.lab.folder / "demo", shared.lab.namespace, simulated=True)
    refused, forced = shared.start("refused", run=run), shared.start("forced", "--force", run=run)
    refused.ends(1, "the run was simulated")
    forced.says("Serving")
    result = shared.ask(shared.slow_goal("forced").get_result_async)
    shared.wait(0.2)
    forced.send_signal(signal.SIGINT)
    forced.ends(0, "Going ahead, although")
    assert done(result).status == GoalStatus.STATUS_ABORTED
    assert not shared.moving


def test_messages_keep_each_points_fields_and_malformed_ones_are_left_alone():
    writer, full = Writer(), move(HOME, AWAY).trajectory
    writer.write(Request(JOINTS, full))
    fields = np.arange(11) % 3 + 1
    mixed = Trajectory(full.times, full.knots * (np.arange(3)[:, None] < fields)[..., None], fields)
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
