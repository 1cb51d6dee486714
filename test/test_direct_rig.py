"""The direct rig and its plants, as separate ROS 2 processes."""

import math
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lab import is_alive, until
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from wp_controller.cli.jobs import load_job
from wp_controller.cli.run import run_tuning
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.ros.watchdog import SILENCE
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.journal import Journal, run_folder

pytestmark = pytest.mark.ros

DEMO = Path(__file__).parent.parent / "config" / "pendulum.yaml"
REAL_TIME = {"lockstep": False, "motion.rest_time": 0.3, "limits.stale_after": 1.0}


def commands(lab):
    return lab.collect(Float64MultiArray, "commands", lambda message: message.data[0])


def driving(lab, **overrides):
    """A real-time run, caught while it pushes the pendulum."""
    sent, plant = commands(lab), lab.pendulum()
    tuner = lab.run(DEMO, start=False, parameters=REAL_TIME | overrides)
    publishers = 1 if "stop.service" in overrides else 3  # with the two copies of the stop action
    until(lambda: lab.node.count_publishers("commands") == publishers)
    lab.call("tuner/start")
    until(lambda: any(abs(command) > 0.2 for command in sent), describe=lambda: tuner.output)
    return sent, plant, tuner


def stays_at_zero(sent):
    until(lambda: sent[-1] == 0.0, 5)
    time.sleep(0.3)
    return sent[-1] == 0.0


def test_the_demo_cuts_the_cost_fivefold_as_it_does_in_one_process(lab):
    demo = lab.python(
        "-c", "from wp_controller.cli import main; exit(main(['demo', '--out', 'run']))"
    )
    job = load_job(RosArguments.parse("tuner", [], DEMO))
    pendulum = Pendulum(RosArguments.parse("pendulum", [], DEMO).load(PendulumSettings))
    journal = Journal.create(run_folder(lab.folder / "local"), job.header())
    local = run_tuning(job, journal, PendulumRig(job.settings, job.policy, pendulum))
    demo.ends(0, "times lower")

    assert lab.result == local | {"simulated": True}
    assert [t["cost"] for t in lab.trials()] == [t["cost"] for t in lab.trials(journal.folder)]
    assert local["cost_before"] > 5 * local["cost_after"] and local["trials"] <= 60
    assert (lab.out / "report.html").exists()
    assert not lab.processes()


def test_start_pause_and_stop(lab):
    sent, costs = commands(lab), lab.collect(Float64, "tuner/cost")
    angles = lab.collect(JointState, "joint_states", lambda message: message.position[0])
    name = f"{lab.namespace}/tuner"
    states = lab.collect(
        DiagnosticArray, "/diagnostics", lambda m: (m.status[0].name, m.status[0].message)
    )
    lab.pendulum()
    tuner = lab.run(DEMO, start=False, parameters=REAL_TIME)
    tuner.says("Waiting for the start")
    until(lambda: any(n == name and "waiting for the start" in text for n, text in states))
    until(lambda: angles)
    assert not sent

    lab.call("tuner/start")
    until(lambda: angles[-1] > 0.1)
    lab.call("tuner/pause")
    until(lambda: tuner.output.count("Waiting for the start") == 2)
    assert len(lab.trials()) == len(costs) == 1
    assert np.abs(angles[-20:]).max() < 0.05

    lab.call("tuner/start")
    until(lambda: angles[-1] > 0.1)
    lab.call("tuner/stop")
    tuner.ends(1, "~/stop")
    assert stays_at_zero(sent)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_runs_the_stop_action(lab, number):
    sent, _, tuner = driving(lab)
    watchdog = tuner.watchdog
    tuner.kill_group(number)
    tuner.ends(-9 if number == signal.SIGKILL else 1)
    assert stays_at_zero(sent)
    until(lambda: not is_alive(watchdog))


def test_a_frozen_tuner_is_stopped_for_good(lab):
    sent, _, tuner = driving(lab)
    tuner.kill_group(signal.SIGSTOP)
    assert stays_at_zero(sent)
    count = len(sent)
    tuner.kill_group(signal.SIGCONT)
    tuner.ends(1)
    assert not any(sent[count:])


def test_losing_the_watchdog_calls_the_stop_service(lab):
    calls = brake(lab)
    _, _, tuner = driving(lab, **{"stop.action": "service", "stop.service": "brake"})
    assert not calls
    os.kill(tuner.watchdog, signal.SIGKILL)
    tuner.ends(1, "watchdog has gone")
    assert calls


def test_a_plant_that_dies_and_restarts_is_not_driven_again(lab):
    sent, plant, tuner = driving(lab, **{"stop.patience": 20.0})
    plant.kill_group()
    angles = lab.collect(JointState, "joint_states", lambda message: message.position[0])
    lab.pendulum()
    until(lambda: len(angles) > 100 and abs(angles[-1]) < 0.01)
    tuner.ends(1, "Stopped")
    assert stays_at_zero(sent) and np.abs(angles[-100:]).max() < 0.01


def test_a_frozen_plant_finds_zero_commands_when_it_thaws(lab):
    sent, plant, tuner = driving(lab)
    plant.kill_group(signal.SIGSTOP)
    assert stays_at_zero(sent)
    plant.kill_group(signal.SIGCONT)
    tuner.ends(1, "no new joint state")
    assert not lab.trials()


@pytest.mark.parametrize(
    "position, seconds, reason",
    [(math.nan, 0.0, "NaN"), (0.0, -5.0, "jumped by"), (2.5, 0.005, "second node")],
)
def test_an_impossible_joint_state_stops_the_run(lab, position, seconds, reason):
    stamps = lab.collect(
        JointState, "joint_states", lambda m: m.header.stamp.sec + m.header.stamp.nanosec / 1e9
    )
    publisher = lab.node.create_publisher(JointState, "joint_states", 10)
    sent, _, tuner = driving(lab)
    until(lambda: stamps)
    message = JointState(name=["pivot"], position=[position], velocity=[0.0], effort=[0.0])
    while "Stopped" not in tuner.output and sent[-1] != 0.0:
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round((stamps[-1] + seconds + 0.01) * 1e9), 10**9)
        publisher.publish(message)
        time.sleep(0.005)
    tuner.ends(1, reason)
    assert stays_at_zero(sent)


@pytest.mark.parametrize(
    "policy, reason", [("Faulty", "ZeroDivisionError"), ("Hanging", "Stopped")]
)
def test_a_policy_that_fails_or_hangs_runs_the_stop_action(lab, policy, reason):
    own = {"policy.kind": f"faulty:{policy}Pid", "hold.p": 1.0, "hold.d": 0.2}
    sent, _, tuner = driving(lab, **own)
    tuner.ends(1, reason)
    assert stays_at_zero(sent)


def test_the_plant_may_start_late_and_repeated_trips_end_the_run_at_rest(lab):
    angles = lab.collect(JointState, "joint_states", lambda message: message.position[0])
    tuner = lab.run(DEMO, parameters={"limits.tracking_error": 0.3, "hold.p": 5.0, "hold.d": 0.5})
    tuner.says("Waiting for")
    lab.pendulum(lockstep=True)
    tuner.ends(1, "4 trials in a row were tripped")
    assert [trial["ending"] for trial in lab.trials()] == ["tripped"] * 4
    assert abs(until(lambda: angles)[-1]) < 0.02
    assert lab.result["tripped"] == 4 and not lab.result["improved"]


def test_check_names_what_is_missing(lab):
    lab.pendulum(joint="other")
    check = lab.cli("check", DEMO)
    check.ends(1, "joint_states lacks pivot")
    assert "command timeout" in check.output


def test_the_pendulum_says_that_it_takes_efforts(lab):
    unstated = lab.folder / "unstated.yaml"
    unstated.write_text(DEMO.read_text().replace("command_interface: effort", ""))
    lab.pendulum(DEMO)
    lab.cli("check", unstated).ends(0, "ready")


SERVO = {
    "rig": "direct",
    "trials": 3,
    "explore": False,
    "joints": ["pivot"],
    "parameters": {"names": ["pivot.p"], "pivot.p": {"start": 2.0, "lower": 0.0, "upper": 20.0}},
    "motion": {"waypoints": {"pivot": [1.0, 1.1]}, "move_time": 0.5, "return_speed": 1.0},
    "limits": {"effort": 5.0, "lower": 0.8, "upper": 1.5, "shake": 1.0, "stale_after": 1.0},
    "stop": {"action": "zero"},
}
POSITIONS = SERVO | {
    "command_interface": "position",
    "parameters": {"names": ["pivot.p"], "pivot.p": {"start": 0.1, "lower": 0.0, "upper": 1.0}},
    "limits": SERVO["limits"] | {"command": 0.05},
    "stop": {"patience": 1.0},
}
BRAKED = {"stop": {"action": "service", "service": "brake"}}
EFFORTS = SERVO | BRAKED
EFFORTS["parameters"] = SERVO["parameters"] | {
    "names": ["pivot.p", "pivot.d"],
    "pivot.d": {"start": 0.6, "lower": 0.0, "upper": 2.0},
}
VELOCITIES = SERVO | BRAKED | {"command_interface": "velocity"}
VELOCITIES["limits"] = SERVO["limits"] | {"command": 1.0, "upper": 1.15}


def servo(lab, interface, **parameters):
    """Starts a servo that rests at 1 rad. Returns the commands and its positions, which grow."""
    angles = lab.collect(JointState, "joint_states", lambda message: message.position[0])
    sent = commands(lab)
    node = lab.python("-m", "servo", parameters={"sim.interface": interface} | parameters)
    until(lambda: angles, describe=lambda: node.output)
    return sent, angles


def brake(lab):
    """Serves `brake`. Returns the times of its calls, which grow."""
    calls = []
    lab.node.create_service(
        Trigger,
        "brake",
        lambda *_: calls.append(time.monotonic()) or Trigger.Response(success=True),
    )
    return calls


@pytest.mark.parametrize(
    "source, message",
    [
        ("parameter", "servo takes position commands"),
        ("urdf", "in the URDF, pivot takes position commands"),
        ("nothing", "Set command_interface"),
    ],
)
def test_a_position_servo_is_never_sent_efforts(lab, source, message):
    if source == "urdf":
        joint = '<joint name="pivot"><command_interface name="position"/></joint>'
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher = lab.node.create_publisher(String, "robot_description", latched)
        publisher.publish(String(data=f"<robot><ros2_control>{joint}</ros2_control></robot>"))
    own = {"interface_name": "position"} if source == "parameter" else {}
    sent, angles = servo(lab, "position", **own)
    lab.cli("check", lab.write(SERVO)).ends(1, message)
    lab.run(SERVO).ends(1, message)
    assert not sent and set(angles) == {1.0}


def test_a_controller_that_is_switched_before_the_start_is_asked_again(lab):
    sent, _ = servo(lab, "position", interface_name="effort")
    tuner = lab.run(SERVO, start=False)
    until(lambda: "tuner/start" in tuner.output, describe=lambda: tuner.output)
    switch = Parameter("interface_name", value="position").to_parameter_msg()
    lab.call("servo/set_parameters", SetParameters, parameters=[switch])
    lab.call("tuner/start")
    tuner.ends(1, "servo takes position commands")
    assert not sent


@pytest.mark.parametrize(
    "interface, settings",
    [("position", POSITIONS), ("velocity", VELOCITIES), ("effort", EFFORTS)],
)
def test_a_loaded_servo_is_taken_over_driven_and_left_without_a_jolt(lab, interface, settings):
    brake(lab)
    own = {"interface_name": interface, "joints": ["pivot"], "sim.load": 3.0}
    sent, angles = servo(lab, interface, **own)
    lab.cli("check", lab.write(settings)).ends(0, "ready")
    lab.run(settings).ends(0)
    assert [trial["ending"] for trial in lab.trials()] == ["completed"] * 3
    assert min(angles) > 0.95 and 1.04 < max(angles) < 1.15
    assert interface != "velocity" or sent[-1] == 0.0


def test_a_position_servo_stays_where_it_is_when_the_tuner_is_killed(lab):
    sent, angles = servo(lab, "position")
    tuner = lab.run(POSITIONS)
    until(lambda: angles[-1] > 1.05, describe=lambda: tuner.output)
    watchdog = tuner.watchdog
    tuner.kill_group()
    since = len(angles)
    until(lambda: not is_alive(watchdog) and len(angles) > since + 50)
    assert min(sent) > 0.99 and angles[-1] == pytest.approx(sent[-1], abs=1e-3)


def test_a_refused_start_does_not_drop_a_loaded_plant(lab):
    own = {"interface_name": "effort", "sim.load": 3.0, "sim.position": 1.3}
    sent, angles = servo(lab, "effort", **own)
    lab.cli("check", lab.write(SERVO)).ends(1, "from the first waypoint")
    lab.run(SERVO).ends(1, "from the first waypoint")
    assert not sent and set(angles) == {1.3}


def test_a_limit_stops_the_plant_while_the_terminal_is_blocked(lab):
    calls = brake(lab)
    sent, angles = servo(lab, "velocity")
    blocked = (
        "import sys, time; from wp_controller.cli import main; "
        "from wp_controller.tuning.progress import Progress; "
        "Progress.show = lambda *_: time.sleep(60); main(sys.argv[1:])"
    )
    lab.python("-c", blocked, "run", lab.write(VELOCITIES), "--out", lab.out, "--start")
    lab.after_trials(1)
    intruder = lab.node.create_publisher(Float64MultiArray, "commands", 10)
    push = Float64MultiArray(data=[2.0])
    until(lambda: intruder.publish(push) or angles[-1] > 1.15 or calls)
    passed = time.monotonic()
    assert until(lambda: calls)[0] - passed < SILENCE / 2
    assert until(lambda: 0.0 in sent[-50:], 1)
