"""Timings through real ROS 2 processes."""

import json
import signal
import time
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatusArray
from arm_bench import ArmBench
from programs import until
from rcl_interfaces.msg import ParameterEvent
from sensor_msgs.msg import JointState
from simulated_link import SOFT

from benchmarks.timing.nodes import JOINTS
from wp_controller.ros.messages import nanoseconds, set_nanoseconds

DEMO = Path(__file__).parents[2] / "config" / "pendulum.yaml"
NODES = ("-m", "benchmarks.timing.nodes")
GAINS = {
    f"{joint}.{gain}": {"start": start, "lower": start / 2, "upper": start * 2}
    for joint in JOINTS
    for gain, start in (("p", 200.0), ("i", 100.0), ("d", 25.0))
}
SEVEN_JOINTS = {
    "rig": "direct",
    "command_interface": "effort",
    "method": "fitted_perturbation",
    "trials": 1000,
    "stop_early": False,
    "joints": JOINTS,
    "parameters": {"names": list(GAINS), **GAINS},
    "motion": {"waypoints": {joint: [0.0, 0.2, 0.0] for joint in JOINTS}},
    "limits": {"effort": 100.0, "stale_after": 2.0},
    "stop": {"action": "zero", "patience": 0.0},
}


def latencies(lab, start_controller, period=0.001, seconds=12):
    controller = start_controller(lab)
    plant = lab.python(*NODES, "plant", period, seconds)
    plant.ends(0)
    assert controller.poll() is None, controller.output
    return np.array(json.loads(plant.output.splitlines()[-1]))


def cycle_of_echo(lab):
    return latencies(lab, lambda lab: lab.python(*NODES, "echo", 0))


def cycle_of_tuner(lab):
    found = latencies(lab, lambda lab: lab.run(SEVEN_JOINTS))
    assert len(lab.trials()) >= 3
    return found


def rate_of_ping_pong(lab):
    """Round trips a second."""
    return 1 / latencies(lab, lambda lab: lab.python(*NODES, "echo", 1), 0, 5).mean()


def rate_of_lockstep(lab):
    """Ticks a second over the demo's trials, with learning and journalling."""
    lab.pendulum(DEMO)
    lab.run(DEMO).ends(0)
    seconds = lab.trials()[-1]["time"] - lab.trials()[0]["time"] + lab.trials()[0]["seconds"]
    stamps = lab.collect(JointState, "joint_states", lambda message: message.header.stamp)
    return until(lambda: stamps)[0].sec * 100 / seconds


def reaction(lab, cause):
    """Seconds from `cause` until the controller has the braking goal, and the original gains."""
    arm = ArmBench(lab, **{"update_rate": 250, "sim.delay": 1, "sim.rate": 250.0})
    events = lab.collect(ParameterEvent, "/parameter_events", lambda m: (time.monotonic(), m))
    statuses = lab.collect(
        GoalStatusArray,
        "arm_controller/follow_joint_trajectory/_action/status",
        lambda m: (time.monotonic(), {bytes(s.goal_info.goal_id.uuid) for s in m.status_list}),
    )
    states = lab.collect(JointState, "joint_states")
    publisher = lab.node.create_publisher(JointState, "joint_states", 10)
    arm.fast = arm.slow = 1.0
    tuner = arm.mid_motion(share=0.1)
    began, (_, known) = time.monotonic(), statuses[-1]
    if cause == "trip":
        state = states[-1]
        state.effort[0] = 100.0
        set_nanoseconds(state.header.stamp, nanoseconds(state.header.stamp) + 14_000_000)
        publisher.publish(state)
    else:
        tuner.kill_group(signal.Signals[cause])

    def restored():
        for at, event in events:
            values = {p.name: p.value.double_value for p in event.changed_parameters}
            if at > began and SOFT.items() <= values.items():
                return at
        return None

    braked = until(lambda: next((at for at, ids in statuses if at > began and ids - known), None))
    return braked - began, until(restored) - began
