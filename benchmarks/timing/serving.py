"""python -m benchmarks.timing.serving: the delay that `wp-controller serve` adds to a goal.

A bare action server stands for a controller of 7 joints. The delay is the time from sending a
goal until that server has it, through the node, less the same time without the node.
"""

import gc
import time
from pathlib import Path

import numpy as np
from programs import until
from rclpy.action import ActionClient, ActionServer
from serving_bench import waypoints, write_run

from benchmarks.timing.processes import in_lab
from wp_controller.learners.correction import Correction
from wp_controller.ros.control_msgs import FollowJointTrajectory, JointTrajectoryControllerState
from wp_controller.serving.messages import Writer
from wp_controller.serving.trajectory import QUINTIC, Request, SplineTrajectory

JOINTS = [f"joint{k}" for k in range(7)]
GOALS = ((30, 3.0), (1000, 4.0), (1000, 10.0), (1000, 20.0), (1000, 100.0))  # points, and s
ROUNDS = 30


def wandering(duration, seed):
    """From zero and back, through a random pose each second."""
    poses = np.random.default_rng(seed).uniform(-0.4, 0.4, (round(duration) + 1, len(JOINTS)))
    poses[[0, -1]] = 0
    return waypoints(np.linspace(0, duration, len(poses)), poses)


def lagging_arm():
    """The correction for drives that are 30 ms late."""
    correction, times = Correction(JOINTS, 0.01), np.arange(0, 8, 0.01)
    for seed in range(3):
        path = wandering(7, seed)
        correction.learn(*[path.positions(times)] * 2, path.positions(times - 0.03))
    return correction


def controller(node):
    """Offers what the node needs. Returns the list of the times at which goals arrive."""
    node.declare_parameter("joints", JOINTS)
    node.declare_parameter("command_interfaces", ["position"])
    state = JointTrajectoryControllerState(joint_names=JOINTS)
    state.reference.positions = state.error.positions = [0.0] * len(JOINTS)
    states = node.create_publisher(type(state), "~/controller_state", 1)
    node.create_timer(0.02, lambda: states.publish(state))
    arrivals = []

    def execute(handle):
        handle.succeed()
        return FollowJointTrajectory.Result()

    def accepted(handle):
        arrivals.append(time.perf_counter())
        handle.request.trajectory.points = []
        handle.execute()

    action = "~/follow_joint_trajectory"
    options = {"handle_accepted_callback": accepted, "result_timeout": 1}
    ActionServer(node, FollowJointTrajectory, action, execute, **options)
    return arrivals


def main(lab):
    arrivals = controller(lab.node)
    run = write_run(lab.out, lab.namespace, lagging_arm(), {}, controller=f"{lab.namespace}/lab")
    node = lab.cli("serve", run)
    node.says("Serving")
    direct, served = (
        ActionClient(lab.node, FollowJointTrajectory, f"{name}/follow_joint_trajectory")
        for name in ("lab", "lab_corrected")
    )
    until(lambda: direct.server_is_ready() and served.server_is_ready())
    gc.collect()
    gc.freeze()  # or this process's own collections would count as delay

    def processor_time():
        return int(Path(f"/proc/{node.pid}/schedstat").read_text().split()[0]) / 1e9

    def seconds(client, goal):
        """Until the goal arrives, and the node's processor time until its answer."""
        time.sleep(0.1)
        used, began = processor_time(), time.perf_counter()
        sending = lab.node.executor.create_task(client.send_goal_async, goal)
        until(lambda: arrivals and sending.done() and sending.result().done())
        return arrivals.pop() - began, processor_time() - used

    for points, duration in GOALS:
        times = np.linspace(0, duration, points)
        path = SplineTrajectory(
            times, wandering(duration, 9).sample(times), np.full(points, QUINTIC)
        )
        goal = FollowJointTrajectory.Goal(trajectory=Writer().write(Request(JOINTS, path)))
        rounds = np.array([(seconds(direct, goal), seconds(served, goal)) for _ in range(ROUNDS)])
        delays = 1e3 * (rounds[:, 1, 0] - np.median(rounds[:, 0, 0]))
        print(
            f"{points} points over {duration:g} s: median {np.median(delays):.1f} ms, "
            f"worst {delays.max():.1f} of {ROUNDS}; "
            f"the node computes for {1e3 * np.median(rounds[:, 1, 1]):.1f} ms"
        )
    assert "without correction" not in node.output, node.output


if __name__ == "__main__":
    in_lab(main)
