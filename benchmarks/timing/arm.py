"""python -m benchmarks.timing.arm [demos] [commands] [states] [motions]

Times the arm rig through the command line and ROS, on small and large arms and motions.
"""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatusArray
from programs import until

from benchmarks.timing.processes import in_lab
from wp_controller.motion.files import write_csv

ROBOTS = Path(__file__).parents[1] / "robots"
SIZES = ((1, 100), (7, 250), (30, 1000))  # joints, Hz
BARE_READER = """
import rclpy
from rclpy.qos import qos_profile_sensor_data as qos
from wp_controller.ros.control_msgs import JointTrajectoryControllerState as State
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("bare")
node.create_subscription(State, "arm_controller/controller_state", lambda _: None, qos)
node.create_subscription(JointState, "joint_states", lambda _: None, qos)
print("reading", flush=True)
rclpy.spin(node)
"""


def robot(count):
    """The URDF of `count` joints, in chains of up to six."""
    parts = ['<robot name="chains"><link name="base"/>']
    for k in range(count):
        parent = f"l{k - 1}" if k % 6 else "base"
        parts.append(
            f'<link name="l{k}"><inertial><origin xyz="0.1 0 0"/><mass value="1"/>'
            '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="j{k}" type="revolute"><parent link="{parent}"/>'
            f'<child link="l{k}"/><origin xyz="0.2 0 0"/><axis xyz="0 {k % 2} {1 - k % 2}"/>'
            f'<limit lower="-3" upper="3" effort="{30 * (6 - k % 6)}" velocity="3"/></joint>'
        )
    return "".join(parts) + "</robot>"


def stand_in(lab, count, rate, **parameters):
    (lab.folder / "robot.urdf").write_text(robot(count))
    own = {"sim.urdf": "robot.urdf", "update_rate": rate, "sim.rate": float(min(rate, 250))}
    lab.python("-m", "wp_controller.ros.arm_node", parameters=own | parameters)
    until(lab.client("arm_controller/restart").service_is_ready)


def timed(lab, *words):
    """The seconds that a command takes."""
    began = time.monotonic()
    lab.cli(*words).ends(0, timeout=900)
    return time.monotonic() - began


def cpu_share(program, seconds=4.0):
    """The share of one core that a program uses."""

    def used():
        fields = Path(f"/proc/{program.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def peak_memory(program):
    """In MB."""
    status = Path(f"/proc/{program.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e3


def demos():
    print("| `demo --urdf` | Time | Trials | Trips |\n|---|---|---|---|")

    def demo(lab, name, interface):
        urdf = ROBOTS / f"{name}.urdf"
        seconds = timed(lab, "demo", "--urdf", urdf, "--interface", interface, "--out", lab.out)
        result = lab.result
        assert result["improved"]
        return f"{seconds:.0f} s | {result['trials']} | {result['tripped']}"

    for name in ("ur5", "panda"):
        for interface in ("effort", "velocity", "position"):
            print(f"| {name}, {interface} | {in_lab(demo, name, interface)} |")


def commands():
    def flow(lab, count, rate):
        stand_in(lab, count, rate)
        init = "init", "--controller", "arm_controller", "--amplitude", 0.3, "--out", "arm.yaml"
        found = [timed(lab, *init), timed(lab, "check", "arm.yaml")]
        whole = timed(lab, "run", "arm.yaml", "--out", lab.out, "--start")
        assert lab.result["improved"], lab.result["reason"]
        found += [whole, sum(trial["seconds"] for trial in lab.trials())]
        found += [timed(lab, command, lab.out) for command in ("report", "apply", "restore")]
        return " | ".join([str(lab.result["trials"]), *(f"{seconds:.1f} s" for seconds in found)])

    print("| Arm | Trials | `init` | `check` | `run` | Moving | `report` | `apply` | `restore` |")
    print("|---" * 9 + "|")
    for count, rate in SIZES:
        print(f"| {count} joints, {rate} Hz | {in_lab(flow, count, rate)} |")


def states():
    def shares(lab, count, rate):
        stand_in(lab, count, rate)
        bare = lab.python("-c", BARE_READER)
        timed(lab, "init", "--controller", "arm_controller", "--amplitude", 0.3, "--out", "a.yaml")
        floor = cpu_share(bare)
        bare.kill_group()
        tuner = lab.run(lab.folder / "a.yaml")
        tuner.says("Going through the motion")
        time.sleep(0.5)
        ours = cpu_share(tuner)
        return f"{ours:.0%} | {floor:.0%} | {ours / floor:.2f}"

    print("| Arm | Share of a core | A bare subscriber | Ratio |\n|---|---|---|---|")
    for count, rate in SIZES:
        print(f"| {count} joints, {rate} Hz | {in_lab(shares, count, rate)} |")


def motions():
    def stop(lab, duration):
        own = {"command_interfaces": ["position"], "sim.pose": [0.0] * 7}
        stand_in(lab, 7, 250, **own)
        times = np.arange(0, duration + 1e-9, 0.01)
        waves = np.sin(np.pi * times / min(duration, 3)) ** 4
        joints = [f"j{k}" for k in range(7)]
        write_csv(lab.folder / "m.csv", joints, times, np.outer(waves, np.linspace(0.05, 0.1, 7)))
        init = "init", "--controller", "arm_controller", "--motion", "m.csv", "--out", "a.yaml"
        drafting = timed(lab, *init)
        topic = "arm_controller/follow_joint_trajectory/_action/status"
        goals = lab.collect(GoalStatusArray, topic, lambda _: time.monotonic())
        began, tuner = time.monotonic(), lab.run(lab.folder / "a.yaml")
        tuner.says("Going through the motion")
        starting = time.monotonic() - began
        time.sleep(1.5 + duration / 100)
        memory, known, began = peak_memory(tuner), len(goals), time.monotonic()
        tuner.kill_group(signal.SIGINT)
        braking = until(lambda: goals[known:])[0] - began
        tuner.ends(1, "Stopped: it received SIGINT")
        assert "NOT confirmed" not in tuner.output, tuner.output
        return f"{drafting:.1f} s | {starting:.1f} s | {memory:.0f} MB | {braking * 1e3:.0f} ms"

    print("| Motion | `init` | `run`, until it moves | Peak memory | SIGINT to braking |")
    print("|---" * 5 + "|")
    for duration in (1, 60, 600):
        print(f"| {duration} s | {in_lab(stop, duration)} |")


PARTS = {part.__name__: part for part in (demos, commands, states, motions)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
    print()
