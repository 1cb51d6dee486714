"""The direct rig as a ROS 2 process, on a plant in the test and on the pendulum node."""

import itertools
import math
import os
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from programs import until
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig_bench import ServoPlant, command, drain, in_this_process, kill_campaign, run
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger

from wp_controller.errors import Stopped
from wp_controller.rigs.direct.inquiry import Inquiry
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.take_over import meaning_problems
from wp_controller.ros.joint_states import JointStates
from wp_controller.ros.messages import set_nanoseconds
from wp_controller.ros.process import ros_process

pytestmark = pytest.mark.ros

DEMO = Path(__file__).parent.parent / "config" / "pendulum.yaml"
PATIENT = {"limits.stale_after": 600.0}


def gains(**starts):
    bounds = {
        f"pivot.{name}": {"start": start, "lower": start / 2, "upper": start * 2}
        for name, start in starts.items()
    }
    return {"parameters": {"names": list(bounds), **bounds}}


LIMITS = {"effort": 5.0, "lower": 0.8, "upper": 1.5, "shake": 1.0, "stale_after": 600.0}
EFFORTS = gains(p=10.0, d=1.5) | {
    "rig": "direct",
    "trials": 3,
    "explore": False,
    "joints": ["pivot"],
    "motion": {"waypoints": {"pivot": [1.0, 1.1]}, "move_time": 0.5, "return_speed": 1.0},
    "limits": LIMITS,
    "stop": {"action": "zero"},
}
BRAKED = {"stop": {"action": "service", "service": "brake"}}
POSITIONS = EFFORTS | gains(p=0.1) | {"command_interface": "position", "stop": {}}
POSITIONS["limits"] = LIMITS | {"command": 0.05}
VELOCITIES = EFFORTS | gains(p=5.0) | BRAKED | {"command_interface": "velocity"}
VELOCITIES["limits"] = LIMITS | {"command": 1.0}


def halted_in_a_trial(lab, settings=EFFORTS, **options):
    """A plant that stands still in the midst of the first trial, and its tuner."""
    plant = ServoPlant(lab, settings.get("command_interface", "effort"), load=1.0)
    plant.halt_above(1.05)
    tuner = run(lab, settings, **options)
    until(plant.has_halted, describe=lambda: tuner.output)
    assert plant.commands[-1] != 0
    return plant, tuner


def brake(lab):
    """Serves `brake`. Returns a list that grows with each call."""
    calls = []
    lab.node.create_service(
        Trigger, "brake", lambda *_: calls.append(True) or Trigger.Response(success=True)
    )
    return calls


def angles_of(lab):
    return lab.collect(JointState, "joint_states", lambda message: message.position[0])


def test_start_pause_and_stop(lab):
    costs, name = lab.collect(Float64, "tuner/cost"), f"{lab.namespace}/tuner"
    states = lab.collect(
        DiagnosticArray, "/diagnostics", lambda m: (m.status[0].name, m.status[0].message)
    )
    plant = ServoPlant(lab, "effort", load=1.0)
    tuner = run(lab, EFFORTS, wait=True)
    until(lambda: any(n == name and "waiting for the start" in text for n, text in states))
    assert not plant.commands

    plant.halt_above(1.05)
    lab.call("tuner/start")
    until(plant.has_halted)
    lab.call("tuner/pause")
    plant.halt_above(math.inf)
    until(lambda: tuner.output.count("Waiting for the start") == 2 and costs)
    assert len(lab.trials()) == len(costs) == 1
    assert plant.positions[-1] == pytest.approx(1.0, abs=0.02)

    plant.halt_above(1.05)
    lab.call("tuner/start")
    until(plant.has_halted)
    lab.call("tuner/stop")
    tuner.ends(1, "~/stop")
    assert plant.last_command() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_runs_the_stop_action(lab, number):
    plant, tuner = halted_in_a_trial(lab)
    tuner.kill_group(number)
    tuner.ends(-9 if number == signal.SIGKILL else 1)
    assert plant.last_command() == 0


def test_a_tuner_that_freezes_within_a_control_cycle_is_stopped_for_good(lab, monkeypatch):
    monkeypatch.setenv("WP_CONTROLLER_WATCHDOG_TIMEOUT", "3")
    plant = ServoPlant(lab, "effort", load=1.0)
    own = {"policy.kind": "faulty:FreezingPid", "hold.p": 10.0, "hold.d": 1.5}
    tuner = run(lab, EFFORTS, parameters=own)
    until(lambda: plant.commands and plant.commands[-1] == 0, describe=lambda: tuner.output)
    until(lambda: lab.processes() == [tuner.pid])
    stopped = plant.commands.index(0)
    tuner.kill_group(signal.SIGCONT)
    tuner.ends(1, "froze")
    assert plant.last_command() == 0 and not any(plant.commands[stopped:])


def test_losing_the_watchdog_calls_the_stop_service(lab):
    calls = brake(lab)
    _, tuner = halted_in_a_trial(lab, EFFORTS | BRAKED)
    assert not calls
    os.kill(tuner.watchdog, signal.SIGKILL)
    tuner.ends(1, "watchdog has gone")
    assert calls


def test_a_plant_that_ends_and_restarts_is_not_driven_again(lab):
    angles, pendulum = angles_of(lab), lab.pendulum()
    real_time = PATIENT | {"lockstep": False, "stop.patience": 600.0}
    tuner = run(lab, DEMO, parameters=real_time)
    until(lambda: angles and angles[-1] > 0.05, describe=lambda: tuner.output)
    pendulum.terminate()
    tuner.says("Waiting for the plant to confirm")
    restarted = ServoPlant(lab, "effort", position=0.0)
    tuner.ends(1, "nothing subscribes")
    assert restarted.last_command() == 0 and not any(restarted.commands)


def test_a_frozen_plant_finds_zero_commands_when_it_thaws(lab):
    plant, tuner = halted_in_a_trial(lab, hurry="ros.joint_states")
    (lab.folder / "hurry").touch()
    tuner.ends(1, "no new joint state")
    assert plant.last_command() == 0 and not lab.trials()


def test_an_impossible_joint_state_stops_the_run(lab):
    plant, tuner = halted_in_a_trial(lab)
    plant.servo.position = math.nan
    plant.halt_above(math.inf)
    tuner.ends(1, "NaN")
    assert plant.last_command() == 0


@pytest.mark.parametrize(
    "position, seconds, reason",
    [(math.inf, 10.01, "infinite"), (0.0, 5.0, "jumped by -5"), (2.5, 10.01, "second node")],
)
def test_a_joint_state_that_cannot_follow_the_last_is_named(position, seconds, reason):
    def state(position, seconds):
        message = JointState(name=["pivot"], position=[position])
        stamp = message.header.stamp
        set_nanoseconds(stamp, round(seconds * 1e9))
        return message

    states = JointStates(["pivot"], stale_after=1.0)
    states.strict = True
    assert states.take(state(0.0, 10.0))
    with pytest.raises(Stopped, match=reason):
        states.take(state(position, seconds))


@pytest.mark.parametrize(
    "policy, reason", [("Faulty", "ZeroDivisionError"), ("Hanging", "no new joint state")]
)
def test_a_policy_that_fails_or_hangs_runs_the_stop_action(lab, policy, reason):
    plant = ServoPlant(lab, "effort", load=1.0)
    own = {"policy.kind": f"faulty:{policy}Pid", "hold.p": 10.0, "hold.d": 1.5}
    run(lab, EFFORTS, parameters=own, hurry="ros.joint_states").ends(1, reason)
    assert plant.last_command() == 0 and plant.commands[0] != 0


def test_the_pendulum_may_start_late_and_repeated_trips_end_the_run_at_rest(lab):
    unstated = lab.folder / "unstated.yaml"  # the pendulum itself says that it takes efforts
    unstated.write_text(DEMO.read_text().replace("command_interface: effort", ""))
    own = {"limits.tracking_error": 0.3, "limits.trips_in_a_row": 2, "hold.p": 5.0, "hold.d": 0.5}
    tuner = run(lab, unstated, parameters=PATIENT | own)
    tuner.says("Waiting for")
    lab.pendulum(lockstep=True)
    tuner.ends(1, "2 trials in a row were tripped")
    assert [trial["ending"] for trial in lab.trials()] == ["tripped"] * 2
    angles = angles_of(lab)
    assert abs(until(lambda: angles)[-1]) < 0.02
    assert lab.result["tripped"] == 2 and not lab.result["improved"]


def test_check_names_what_is_missing(lab, monkeypatch):
    ServoPlant(lab, "effort", joint="other")
    monkeypatch.setattr("wp_controller.ros.joint_states.DISCOVERY", 0.5)
    said = command(lab, "check", lab.write(EFFORTS), status=1, says="joint_states lacks pivot")
    assert "command timeout" in said


def test_the_urdf_speaks_for_a_plant_that_names_no_interface(lab, monkeypatch):
    ServoPlant(lab, "position", declares=False)
    monkeypatch.setattr("wp_controller.rigs.direct.inquiry.DISCOVERY", 0.0)
    with in_this_process(lab) as ros, ros_process("asker", ros) as process:
        inquiry = Inquiry(process)

        def problem():
            process.spin()
            return meaning_problems(DirectSettings(joints=("pivot",)), inquiry.describe_plant())[0]

        assert "nothing says" in problem()
        joint = '<joint name="pivot"><command_interface name="position"/></joint>'
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        publisher = lab.node.create_publisher(String, "robot_description", latched)
        publisher.publish(String(data=f"<robot><ros2_control>{joint}</ros2_control></robot>"))
        until(lambda: "in the URDF, pivot takes position commands" in problem())


def test_a_controller_that_is_switched_to_positions_before_the_start_gets_no_efforts(lab):
    plant = ServoPlant(lab, "effort")
    tuner = run(lab, EFFORTS, wait=True)
    tuner.says("tuner/start")
    lab.node.set_parameters([Parameter("interface_name", value="position")])
    lab.call("tuner/start")
    tuner.ends(1, "lab takes position commands")
    command(lab, "check", "settings.yaml", status=1, says="lab takes position commands")
    assert plant.last_command() is None


@pytest.mark.parametrize(
    "interface, settings",
    [("position", POSITIONS), ("velocity", VELOCITIES), ("effort", EFFORTS | BRAKED)],
)
def test_a_loaded_servo_is_taken_over_driven_and_left_without_a_jolt(lab, interface, settings):
    calls, plant = brake(lab), ServoPlant(lab, interface, load=3.0)
    lab.node.declare_parameter("joints", ["pivot"])
    command(lab, "check", lab.write(settings), says="ready")
    run(lab, settings).ends(0)
    assert [trial["ending"] for trial in lab.trials()] == ["completed"] * 3
    assert min(plant.positions) > 0.95 and 1.04 < max(plant.positions) < 1.15
    last = {"position": pytest.approx(1.0), "velocity": 0, "effort": pytest.approx(3.0, abs=0.2)}
    assert plant.last_command() == last[interface] and bool(calls) == (interface != "position")


def test_a_position_servo_stays_where_it_is_when_the_tuner_is_killed(lab):
    plant, tuner = halted_in_a_trial(lab, POSITIONS)
    tuner.kill_group()
    assert 1.05 < plant.last_command() < 1.11 and min(plant.commands) > 0.99


def test_a_refused_start_does_not_drop_a_loaded_plant(lab):
    plant = ServoPlant(lab, "effort", load=3.0, position=1.3)
    command(lab, "check", lab.write(EFFORTS), status=1, says="from the first waypoint")
    run(lab, EFFORTS).ends(1, "from the first waypoint")
    assert plant.last_command() is None


def test_a_limit_stops_the_plant_while_the_terminal_is_blocked(lab):
    calls, plant = brake(lab), ServoPlant(lab, "velocity")
    blocked = "import faulty; faulty.block_terminal(); from wp_controller.cli import main; main()"
    tuner = lab.python("-c", blocked, "run", lab.write(VELOCITIES), "--out", lab.out, "--start")
    lab.after_trials(1)
    plant.halt_above(0)
    until(plant.has_halted)
    os.kill(tuner.watchdog, signal.SIGSTOP)  # so that only the tuner can call `brake`
    answered, plant.servo.position = len(plant.commands), 1.6
    plant.halt_above(math.inf)
    until(lambda: calls and plant.commands[answered:])
    drain(lab, "commands", plant.commands)
    assert not any(plant.commands[answered:]) and len(lab.trials()) == 1


def test_kills_at_any_time_stop_the_plant_and_lose_no_trial(lab):
    """Set WP_KILLS for a longer campaign."""
    plant = ServoPlant(lab, "effort")
    settings = EFFORTS | {"trials": 6, "explore": True, "method": "weight_perturbation"}
    settings["motion"] = EFFORTS["motion"] | {"move_time": 0.3, "rest_time": 0.0}

    def after_kill():
        assert plant.last_command() in (None, 0)
        moves = sum(a < 1.06 <= b for a, b in itertools.pairwise(plant.positions))
        plant.commands.clear()
        plant.servo.position, plant.servo.velocity = 1.0, 0.0
        plant.positions, plant.driven = [1.0], False
        return moves

    def after_run():
        assert {trial["ending"] for trial in lab.trials()} == {"completed"}
        after_kill()

    kill_campaign(lab, settings, after_kill, after_run)
