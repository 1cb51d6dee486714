"""The stand-in arm: reading URDFs, the controller against upstream's behaviour, and the node."""

import math
import os
import signal
import subprocess
import sys
import time
import uuid
from importlib.util import find_spec

import numpy as np
import pytest

from wp_controller.errors import BadInput
from wp_controller.files.urdf import MAX_SIZE, JointLimits, joint_limits
from wp_controller.sim.arm.parameters import default_parameters
from wp_controller.sim.arm.stand_in import UR5, SimSettings, StandIn
from wp_controller.sim.arm.trajectory import Point
from wp_controller.sim.arm.trajectory_controller import TrajectoryController

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

DT = 0.004
BOTH = pytest.mark.parametrize("distribution", ["jazzy", "humble"])

# Missing meshes, inertias, axes and limits, an impossible inertia, a gripper, and foreign tags.
SCRUFFY = """
<?xml version="1.0"?>
<robot name="scruffy">
  <link name="world"/>
  <link name="base"><visual><geometry><mesh filename="package://gone/a.dae"/></geometry></visual>
  </link>
  <link name="turret"/>
  <link name="boom"><inertial><origin xyz="0 0.2 0"/><mass value="2"/>
    <inertia ixx="1" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="hand"><inertial><mass value="0.5"/><inertia ixx="0" iyy="0" izz="0"/></inertial>
  </link>
  <link name="left"/><link name="right"/>
  <joint name="mount" type="floating"><parent link="world"/><child link="base"/></joint>
  <joint name="slide" type="prismatic"><parent link="boom"/><child link="hand"/>
    <origin xyz="0 0.3 0"/><axis xyz="0 1 0"/><limit upper="0.4" effort="50" velocity="1"/></joint>
  <joint name="turn" type="continuous"><parent link="base"/><child link="turret"/>
    <axis xyz="0 0 1"/></joint>
  <joint name="lift" type="revolute"><parent link="turret"/><child link="boom"/>
    <limit lower="-2" upper="1" effort="0" velocity="0"/></joint>
  <joint name="pinch" type="prismatic"><parent link="hand"/><child link="left"/>
    <limit lower="0.01" upper="0.04" effort="5" velocity="1"/></joint>
  <joint name="twin" type="prismatic"><parent link="hand"/><child link="right"/>
    <mimic joint="pinch"/></joint>
  <ros2_control name="hardware"><joint name="lift"/></ros2_control>
  <gazebo><sensor:camera name="eye"/></gazebo>
</robot>"""


@pytest.fixture
def scruffy(tmp_path):
    (tmp_path / "scruffy.urdf").write_text(SCRUFFY)
    return str(tmp_path / "scruffy.urdf")


def test_absent_and_zero_limits_are_infinite():
    limits, inf = joint_limits(SCRUFFY), math.inf
    assert list(limits) == ["slide", "turn", "lift", "pinch", "twin"]
    assert limits["slide"] == JointLimits(0, 0.4, 50, 1, continuous=False, prismatic=True)
    assert limits["turn"] == JointLimits(-inf, inf, inf, inf, continuous=True, prismatic=False)
    assert limits["lift"] == JointLimits(-2, 1, inf, inf, continuous=False, prismatic=False)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SCRUFFY[:-3], "not valid XML"),
        (lambda: "<robot><xacro:include filename='a'/></robot>", "xacro"),
        (lambda: "<sdf/>", "<robot>"),
        (lambda: SCRUFFY.replace('"0.4"', '"${reach}"'), "'slide'.*not a number"),
        (lambda: SCRUFFY.replace('"-2"', '"2"'), "above upper"),
        (lambda: SCRUFFY.replace('"twin"', '"turn"'), "name of its own"),
        (lambda: '<!DOCTYPE r [<!ENTITY a "b">]><robot/>', "entity"),
        (lambda: SCRUFFY + " " * MAX_SIZE, "more than"),
    ],
)
def test_a_bad_urdf_is_refused_with_the_reason(make, message):
    with pytest.raises(BadInput, match=message):
        joint_limits(make())


class Bench:
    """A controller of one joint, `a`, whose measured state the test dictates."""

    def __init__(self, distribution, continuous=(), **parameters):
        self.parameters, self.log, self.now = default_parameters(distribution, ["a"]), [], 10.0
        self.parameters |= {self._full(name): value for name, value in parameters.items()}
        self.jtc = TrajectoryController(distribution, self.parameters, continuous, self.log.append)
        self.jtc.activate(np.zeros(1))
        self.run(DT)

    def _full(self, name):
        known = (f"gains.a.{name}", f"constraints.a.{name}", f"constraints.{name}", name)
        return next(full for full in known if full in self.parameters)

    def set(self, **gains):
        self.parameters |= {self._full(name): value for name, value in gains.items()}
        self.jtc.set_parameters(self.parameters)

    def send(self, *points, names=("a",), stamp=None):
        return self.jtc.receive(names, points, self.now, stamp)

    def run(self, duration, position=0.0):
        """The last command."""
        for _ in range(round(duration / DT)):
            command = self.jtc.update(self.now, np.array([position]), np.zeros(1))
            self.now += DT
        return command[0]

    @property
    def reference(self):
        return self.jtc.reference.position[0]


@BOTH
def test_a_refused_trajectory_leaves_the_motion_running(distribution):
    bench = Bench(distribution)
    assert bench.send(Point(1, [1.0]))
    assert not bench.send()
    assert not bench.send(Point(1, [0.0]), names=["b"])
    assert not bench.send(Point(1, []), names=[])
    assert not bench.send(Point(1, [0.0]), Point(1, [0.0]))
    assert not bench.send(Point(1, [0.0], [0.0, 0.0]))
    assert not bench.send(Point(1, [0.0]), stamp=bench.now - 2)
    bench.run(1.1)
    assert (bench.reference, len(bench.log)) == (1.0, 6)


@BOTH
def test_only_jazzy_takes_efforts_and_only_humble_a_moving_end(distribution):
    bench = Bench(distribution)
    assert bench.send(Point(1, [0.0], [1e-6])) == (distribution == "humble")
    assert bench.send(Point(1, [0.0], effort=[1.0])) == (distribution == "jazzy")


@pytest.mark.parametrize(
    ("fields", "blend"),
    [(0, 0.2), (1, 3 * 0.2**2 - 2 * 0.2**3), (2, 10 * 0.2**3 - 15 * 0.2**4 + 6 * 0.2**5)],
)
def test_the_fields_given_choose_the_spline_from_the_measured_state(fields, blend):
    bench = Bench("jazzy")
    bench.send(Point(2, [1.5], *[[0.0]] * fields))
    bench.run(0.4 + DT, position=0.5)
    assert bench.reference == pytest.approx(0.5 + blend)


@pytest.mark.parametrize("degree", [3, 5])
def test_a_spline_reproduces_a_polynomial_of_its_degree(degree):
    curve = np.polynomial.Polynomial(np.random.default_rng(degree).normal(size=degree + 1))
    bench, orders = Bench("humble"), range((degree + 1) // 2)
    bench.send(*(Point(t, *[[curve.deriv(n)(t)] for n in orders]) for t in (0, 0.7, 2)))
    bench.run(1.2 + DT)
    assert np.ravel(bench.jtc.reference[:3]) == pytest.approx(
        [curve.deriv(n)(1.2) for n in range(3)]
    )


@BOTH
def test_only_a_point_at_time_zero_or_open_loop_keeps_the_error(distribution):
    def error_after(*points, **parameters):
        bench = Bench(distribution, **parameters)
        bench.send(*points)
        bench.run(DT, position=-0.1)
        return bench.reference + 0.1

    assert error_after(Point(1, [0.0])) == pytest.approx(0)
    assert error_after(Point(0, [0.0]), Point(1, [0.0])) == pytest.approx(0.1)
    assert error_after(Point(1, [0.0]), open_loop_control=True) == pytest.approx(0.1)


@BOTH
def test_jazzy_fades_its_last_effort_out_up_to_the_first_point(distribution):
    bench = Bench(distribution, p=100.0)
    assert bench.run(DT, position=-0.1) == pytest.approx(10)
    bench.send(Point(1, [-0.1]))
    assert bench.run(0.5, position=-0.1) == pytest.approx(5 if distribution == "jazzy" else 0)


@pytest.mark.parametrize(("lead", "expected"), [(-0.5, 0.7), (0.1, 0.1)])
def test_a_stamp_moves_the_start(lead, expected):
    bench = Bench("jazzy")
    bench.send(Point(0, [0.0]), Point(1, [1.0]), stamp=bench.now + lead)
    bench.run(0.2 + DT)
    assert bench.reference == pytest.approx(expected)


@BOTH
@pytest.mark.parametrize(
    "limit", [{"trajectory": 0.3}, {"goal": 0.3, "goal_time": 0.2}, {"cmd_timeout": 0.2}]
)
def test_past_a_tolerance_it_holds_the_measured_position(distribution, limit):
    bench = Bench(distribution, **limit)
    bench.send(Point(1, [1.0]))
    bench.run(0.2, position=0.05)
    assert not bench.log
    bench.run(1.1, position=0.05)
    assert (bench.reference, len(bench.log)) == (0.05, 1)


@BOTH
def test_gains_act_on_effort_and_closed_loop_velocity_only(distribution):
    def command(*interfaces, **parameters):
        gains = {"p": 10.0, "d": 2.0, "ff_velocity_scale": 0.5}
        bench = Bench(distribution, command_interfaces=list(interfaces), **gains, **parameters)
        bench.send(Point(0, [0.0]), Point(1, [1.0]))
        return bench.run(0.4 + DT)

    assert command("effort") == command("velocity") == pytest.approx(10 * 0.4 + 2 + 0.5)
    assert command("velocity", open_loop_control=True) == pytest.approx(1)
    assert command("position") == pytest.approx(0.4 + DT * (distribution == "jazzy"))


def test_humble_integrates_while_i_is_zero():
    bench = Bench("humble")
    assert bench.run(2, position=-0.1) == 0
    bench.set(i=10.0)
    assert bench.run(DT) == 0  # i_clamp defaults to 0
    bench.set(i_clamp=1.5)
    assert bench.run(DT) == 1.5
    bench.set(i_clamp=5.0)
    assert bench.run(DT) == pytest.approx(2)


def test_jazzy_freezes_its_integral_until_a_clamp_or_an_activation_removes_it():
    bench = Bench("jazzy", i=10.0)
    bench.run(2, position=-0.1)
    bench.set(i=0.0)
    assert bench.run(1, position=0.3) == pytest.approx(2)
    bench.set(i_clamp_max=0.5)
    bench.run(DT)
    bench.set(i_clamp_max=math.inf)
    assert bench.run(DT) == 0.5
    bench.jtc.activate(np.zeros(1))
    assert bench.run(DT) == 0


@pytest.mark.parametrize(
    ("strategy", "left"),
    [("legacy", 5), ("none", 5), ("conditional_integration", 0), ("back_calculation", -1.6)],
)
def test_jazzy_winds_up_as_its_strategy_says(strategy, left):
    bench = Bench("jazzy", p=30.0, i=10.0, u_clamp_max=1.0, antiwindup_strategy=strategy)
    bench.set(tracking_time_constant=0.4)
    assert bench.run(5, position=-0.1) == 1
    bench.set(u_clamp_max=100.0)
    assert bench.run(DT) == pytest.approx(left, abs=1e-3)


@pytest.mark.parametrize(
    ("distribution", "clamp"),
    [("humble", {"i_clamp": -1.0}), ("jazzy", {"i_clamp_min": 1.0}),
     ("jazzy", {"u_clamp_min": 0.0, "u_clamp_max": 0.0})],
)  # fmt: skip
def test_invalid_clamps_skip_the_new_gains(distribution, clamp):
    bench = Bench(distribution, p=10.0)
    bench.set(p=20.0, **clamp)
    assert bench.run(DT, position=-0.1) == pytest.approx(1)


def test_a_continuous_joint_takes_the_short_way():
    for bench in (Bench("jazzy", ["a"], p=1.0), Bench("humble", p=1.0, angle_wraparound=True)):
        bench.send(Point(0, [3.0]))
        assert bench.run(DT, position=-3.0) == pytest.approx(6 - 2 * math.pi)


def run(robot, duration):
    """The true positions."""
    return np.array([robot.step() or robot.arm.position for _ in range(round(duration / DT))])


def move(robot, distance):
    home, zeros = robot.arm.home, 0 * robot.arm.home
    points = [Point(0, home, zeros, zeros), Point(1.5, home + distance, zeros, zeros)]
    assert robot.controller.receive(robot.controller.joints, points, robot.time)


@pytest.mark.parametrize("interface", ["effort", "velocity", "position"])
@pytest.mark.parametrize("own", [False, True])
def test_the_default_gains_start_at_rest_and_follow(interface, own, scruffy):
    settings = SimSettings(urdf=scruffy if own else "", gravity_compensation=0)
    robot = StandIn(settings, {"command_interfaces": [interface]})
    resting = run(robot, 0.5)
    assert np.ptp(resting, axis=0).max() < 1e-3
    assert abs(resting - robot.arm.home).max() < 0.055
    move(robot, 0.15)
    assert run(robot, 2.5)[-1] == pytest.approx(robot.arm.home + 0.15, abs=0.07)
    assert abs(robot.arm.velocity).max() < 0.02


def test_a_gripper_is_reported_but_not_driven(scruffy):
    robot = StandIn(SimSettings(urdf=scruffy))
    state = robot.joint_state()
    assert robot.parameters["joints"] == ["slide", "turn", "lift"]
    assert dict(zip(state["name"], state["position"], strict=True))["pinch"] == 0.01


def test_without_compensation_a_restart_lets_the_arm_sink():
    def sinking(share):
        robot = StandIn(SimSettings(gravity_compensation=share))
        robot.restart()
        return np.ptp(run(robot, 1), axis=0).max()

    assert sinking(0) > 0.03 > 0.001 > sinking(1)


def test_gains_that_are_too_high_shake_unless_they_are_ignored():
    def shaking(**quirks):
        robot = StandIn(SimSettings(**quirks))
        robot.set_parameters({"gains.wrist_3_joint.d": 200.0})
        return np.diff(run(robot, 1)[:, -1]).std() / DT

    assert shaking() > 0.1 > 0.01 > shaking(ignore_gains=True)


def test_an_echoing_driver_hides_that_the_brakes_are_on():
    robot = StandIn(SimSettings(echo=True, shuffle=True, fields=("position",)))
    robot.arm.braked = True
    move(robot, 0.3)
    assert np.ptp(run(robot, 2), axis=0).max() == 0
    state, joints = robot.joint_state(), robot.controller.joints
    assert set(state) == {"name", "position"}
    assert state["name"] != joints
    reported = dict(zip(state["name"], state["position"], strict=True))
    assert [reported[joint] for joint in joints] == pytest.approx(robot.arm.home + 0.3)


@pytest.mark.parametrize(
    ("distribution", "gains"),
    [("jazzy", {}), ("humble", {"gains.turn.angle_wraparound": True}),
     ("humble", {"gains.turn.normalize_error": True})],
)  # fmt: skip
def test_a_wrapped_joint_crosses_pi_smoothly(distribution, gains, scruffy):
    robot = StandIn(SimSettings(scruffy, distribution, pose=(0.1, 3.05, 0), wrap=True), gains)
    move(robot, 0.25)
    assert run(robot, 2)[-1, 1] == pytest.approx(3.3, abs=0.05)
    assert robot.joint_state()["position"][1] == pytest.approx(3.3 - 2 * math.pi, abs=0.05)


def test_humble_takes_a_wrapped_joint_the_long_way_by_default(scruffy):
    robot = StandIn(SimSettings(scruffy, "humble", pose=(0.1, 3.05, 0), wrap=True))
    move(robot, 0.25)
    assert run(robot, 2)[-1, 1] > 6


def start_node(namespace, *parameters):
    arguments = [word for parameter in parameters for word in ("-p", parameter)]
    command = [sys.executable, "-m", "wp_controller.ros.arm_node", "--ros-args"]
    command += ["-r", f"__ns:={namespace}", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def node(monkeypatch):
    import rclpy

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1" if os.getenv("ROS_DISTRO") == "humble" else "0")
    context = rclpy.Context()
    context.init()
    node = rclpy.create_node("test", namespace=f"/test_{uuid.uuid4().hex}", context=context)
    yield node
    node.destroy_node()
    context.shutdown()


@pytest.mark.ros
@BOTH
def test_the_node_looks_like_the_controller(distribution, node):
    from builtin_interfaces.msg import Duration
    from rcl_interfaces.srv import GetParameters, SetParametersAtomically
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.parameter import Parameter
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String
    from std_srvs.srv import Trigger
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    from wp_controller.ros.messages import LATCHED

    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)

    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            executor.spin_once(0.01)

    def call(kind, name, **fields):
        client = node.create_client(kind, f"arm_controller/{name}")
        until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        until(future.done)
        return future.result()

    def accepts(values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        reply = call(SetParametersAtomically, "set_parameters_atomically", parameters=parameters)
        return reply.result.successful

    states, descriptions, p = [], [], "gains.elbow_joint.p"
    node.create_subscription(JointState, "joint_states", states.append, 100)
    publisher = node.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 1)
    options = [f"sim.distribution:={distribution}", "sim.speed:=3", "sim.clock_offset:=-5000"]
    arm = start_node(node.get_namespace(), *options, "sim.rate:=125", f"{p}:=200.0")
    try:
        until(lambda: len(states) > 9 and publisher.get_subscription_count())
        stamps = [s.header.stamp.sec + s.header.stamp.nanosec * 1e-9 for s in states]
        assert np.median(np.diff(stamps)) == pytest.approx(1 / 125, abs=1e-5)
        assert stamps[0] == pytest.approx(time.time() - 5000, abs=100)
        node.create_subscription(String, "robot_description", descriptions.append, LATCHED)
        until(lambda: descriptions)
        assert descriptions[0].data == UR5.read_text()

        assert not accepts({p: 300.0, "gains.elbow_joint.d": 30})
        assert not accepts({"sim.delay": 2})
        assert call(GetParameters, "get_parameters", names=[p]).values[0].double_value == 200
        assert accepts({"gains.elbow.p": 300.0}) == (distribution == "humble")
        assert accepts({p: 300.0})

        start = np.array(states[-1].position)
        point = JointTrajectoryPoint(
            positions=(start + 0.3).tolist(), time_from_start=Duration(sec=1)
        )
        assert call(Trigger, "protective_stop").success
        publisher.publish(JointTrajectory(joint_names=states[-1].name, points=[point]))
        states.clear()
        until(lambda: states and states[-1].effort[0] > 30)
        assert states[-1].position == pytest.approx(start, abs=0.02)
        assert call(Trigger, "release").success
        until(lambda: states[-1].position == pytest.approx(start + 0.3, abs=0.06))

        arm.send_signal(signal.SIGINT if distribution == "jazzy" else signal.SIGTERM)
        assert "Traceback" not in arm.communicate(timeout=30)[1]
        assert arm.returncode == 0
    finally:
        arm.kill()


@pytest.mark.ros
@pytest.mark.parametrize(
    ("parameter", "message"),
    [("sim.sped:=2", "Did you mean speed"), ("sim.urdf:=/no/such.urdf", "cannot read")],
)
def test_the_node_refuses_bad_input(parameter, message, node):
    arm = start_node(node.get_namespace(), parameter)
    try:
        assert message in arm.communicate(timeout=30)[1]
        assert arm.returncode == 2
    finally:
        arm.kill()
