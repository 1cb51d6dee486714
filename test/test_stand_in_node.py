"""The stand-in's action, controller state and lifecycle, as another node sees them."""

from importlib.util import find_spec

import numpy as np
import pytest

from wp_controller.ros.messages import seconds

pytestmark = [pytest.mark.ros, pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")]
EXECUTING, SUCCEEDED, CANCELED, ABORTED = 2, 4, 5, 6


class Client:
    """Starts a stand-in under position commands, and listens to it."""

    def __init__(self, lab, **parameters):
        from action_msgs.msg import GoalStatusArray
        from lab import until
        from sensor_msgs.msg import JointState

        from wp_controller.ros.control_msgs import FollowJointTrajectory
        from wp_controller.ros.control_msgs import JointTrajectoryControllerState as State
        from wp_controller.ros.messages import LATCHED

        self.lab, self.until, self.feedback = lab, until, []
        self._kind, name = FollowJointTrajectory, "arm_controller/follow_joint_trajectory"
        self.states = lab.collect(State, "arm_controller/controller_state")
        self.joint_states = lab.collect(JointState, "joint_states")
        self.status = lab.collect(GoalStatusArray, f"{name}/_action/status", qos=LATCHED)
        self._action = lab.action(self._kind, name)
        parameters = {"command_interfaces": ["position"], "sim.rate": 50.0, **parameters}
        self.arm = lab.python("-m", "wp_controller.ros.arm_node", parameters=parameters)
        until(lambda: self._action.server_is_ready() and len(self.joint_states) > 20)
        self.names, self.home = self.joint_states[0].name, np.array(self.joint_states[0].position)

    def trajectory(self, distance, seconds):
        from builtin_interfaces.msg import Duration
        from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

        end = (self.home + distance).tolist()
        point = JointTrajectoryPoint(positions=end, time_from_start=Duration(sec=seconds))
        return JointTrajectory(joint_names=self.names, points=[point])

    def send(self, distance=0.1, seconds=1, **fields):
        goal = self._kind.Goal(trajectory=self.trajectory(distance, seconds), **fields)
        return self.wait(self._action.send_goal_async(goal, self.feedback.append))

    def fate(self, handle):
        reply = self.wait(handle.get_result_async())
        return reply.status, reply.result.error_code

    def wait(self, future):
        self.until(future.done, describe=lambda: self.arm.output)
        return future.result()

    def sets(self, name, value):
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        reply = self.lab.call("arm_controller/set_parameters", SetParameters, parameters=parameters)
        return reply.results[0].successful


@pytest.mark.parametrize("distribution", ["jazzy", "humble"])
def test_goals_meet_their_fates(lab, distribution):
    from wp_controller.ros.control_msgs import JointTolerance

    client = Client(lab, **{"sim.distribution": distribution})
    assert client.fate(client.send()) == (SUCCEEDED, 0)
    stamps = [seconds(s.header.stamp) for s in client.states]
    period = 0.004 if distribution == "jazzy" else 0.02
    assert np.median(np.diff(stamps)) == pytest.approx(period, abs=1e-5)

    client.feedback.clear()  # rclpy drops the feedback that it has not read when a goal ends
    first = client.send(0.2, seconds=600)
    client.until(lambda: len(client.feedback) > 10)
    reports = [message.feedback for message in client.feedback[:11]]
    spacing = np.diff([seconds(report.header.stamp) for report in reports])
    assert spacing.min() == pytest.approx(0.05, abs=0.005)
    assert reports[-1].joint_names == client.names
    assert reports[-1].desired.positions == pytest.approx(client.home + 0.1, abs=0.03)

    second = client.send(seconds=600)
    assert client.fate(first) == ((ABORTED, -1) if distribution == "jazzy" else (CANCELED, 0))
    client.until(lambda: client.status[-1].status_list[-1].status == EXECUTING)
    assert client.status[-1].status_list[-1].goal_info.goal_id == second.goal_id
    assert client.wait(second.cancel_goal_async()).goals_canceling
    assert client.fate(second) == (CANCELED, 0)
    client.until(lambda: client.status[-1].status_list[-1].status == CANCELED)

    tight = [JointTolerance(name=client.names[0], position=1e-3)]
    assert client.fate(client.send(-0.2, path_tolerance=tight)) == (ABORTED, -4)
    client.names = ["nose"]
    assert not client.send().accepted


def test_the_topic_is_best_effort_and_takes_over_a_goal(lab):
    from rclpy.qos import ReliabilityPolicy
    from trajectory_msgs.msg import JointTrajectory

    client, topic = Client(lab), f"{lab.namespace}/arm_controller/joint_trajectory"
    publisher = lab.node.create_publisher(JointTrajectory, topic, 1)
    (subscriber,) = client.until(lambda: lab.node.get_subscriptions_info_by_topic(topic))
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    result = client.send(0.3, seconds=600).get_result_async()
    client.until(lambda: publisher.publish(client.trajectory(-0.02, 0)) or result.done())
    assert result.result().status == SUCCEEDED
    client.until(lambda: client.states[-1].reference.positions == pytest.approx(client.home - 0.02))


def test_lifecycle_mute_and_live_settings(lab):
    client = Client(lab, **{"sim.active": False, "state_interfaces": ["position"]})
    assert not client.send().accepted and not client.states
    lab.call("arm_controller/activate")
    assert not client.sets("sim.speed_scaling", -1.0)
    assert client.sets("sim.speed_scaling", 0.0) and client.sets("sim.payload", 5.0)
    goal = client.send()
    client.until(lambda: client.states and client.states[-1].speed_scaling_factor == 0)
    client.until(lambda: max(map(abs, client.states[-1].error.positions)) > 0.001)
    assert not client.states[-1].feedback.velocities

    lab.call("arm_controller/mute")

    def stamp(messages):
        return seconds(messages[-1].header.stamp)

    client.until(lambda: stamp(client.states) > stamp(client.joint_states) + 2)
    lab.call("arm_controller/deactivate")
    assert client.fate(goal) == (ABORTED, -1)
