"""A robot and its tuner, or `serve`, on two hosts: network namespaces joined by a link that fails.

The test makes the hosts, then runs this file as a program on the robot's. Set WP_LOSSY_TRIALS for
the whole campaign.
"""

import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import uuid
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_bench import ArmBench
from lab import ROOT, Lab
from programs import until
from rcl_interfaces.srv import GetParameters
from serving_bench import HOME, SAG, move
from simulated_link import STIFF
from std_msgs.msg import Float64MultiArray
from test_serve_node import AWAY, Bench

from wp_controller.ros.transport import UDP_PROFILE


def sh(command):
    subprocess.run(command.split(), check=True)


@pytest.mark.ros
@pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")
@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("nft"), reason="needs root and nftables")
@pytest.mark.parametrize("case", ["tune_an_arm", "tune_a_node", "serve_goals"])
def test_loss_teaches_nothing_wrong_and_all_is_well_after_a_partition(case, tmp_path):
    if case != "tune_an_arm" and "WP_LOSSY_TRIALS" not in os.environ:
        pytest.skip("a long campaign; set WP_LOSSY_TRIALS")
    robot, desk = hosts = [f"wp{uuid.uuid4().hex[:6]}{end}" for end in "rd"]
    if subprocess.run(["ip", "netns", "add", robot]).returncode:
        pytest.skip("cannot make a network namespace")
    try:
        sh(f"ip netns add {desk}")
        sh(f"ip -n {robot} link add wire type veth peer name wire netns {desk}")
        for number, host in enumerate(hosts, 1):
            sh(f"ip -n {host} address add 10.77.0.{number}/24 dev wire")
            sh(f"ip -n {host} link set lo up")
            sh(f"ip -n {host} link set wire up")
            sh(f"ip -n {host} route add 224.0.0.0/4 dev wire")  # for discovery
        environment = os.environ | {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",  # the subnet is just these two
            "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would bypass the link
            **UDP_PROFILE,  # discovery takes as long as it does for users
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        environment.pop("ROS_LOCALHOST_ONLY", None)
        command = ["ip", "netns", "exec", robot, sys.executable, __file__, case, desk, tmp_path]
        assert subprocess.run(command, env=environment).returncode == 0
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host])


def lose(percent):
    """Drop this share of the packets on the link, in both directions."""
    chains = "".join(
        f'chain {hook} {{ type filter hook {hook} priority 0; {way}name "wire" '
        f"{f'numgen random mod 100 < {percent}' if percent < 100 else ''} drop; }}\n"
        for hook, way in (("input", "iif"), ("output", "oif"))
    )
    rules = f"flush ruleset\ntable ip faults {{\n{chains}}}\n" if percent else "flush ruleset\n"
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)


def assert_loss_changes_no_cost(lab, tuner, trials):
    lab.after_trials(1)
    lose(10)
    until(lambda: len(lab.trials()) > trials or tuner.poll(), 90 * trials, lambda: tuner.output)
    assert tuner.poll() is None, tuner.output
    clean, *lossy = lab.trials()
    print(*((trial["ending"], trial["cost"], trial["seconds"]) for trial in lab.trials()), sep="\n")
    assert all(trial["ending"] != "tripped" for trial in lossy)
    costs = [trial["cost"] for trial in lossy if trial["ending"] == "completed"]
    assert len(costs) >= trials - 1 and all(0.6 < cost / clean["cost"] < 1.6 for cost in costs)


def tune_an_arm(lab, on_the_desk, trials):
    arm = ArmBench(lab)
    tuner = lab.run(arm.settings(STIFF, explore=False, trials=1000), prefix=on_the_desk)
    assert_loss_changes_no_cost(lab, tuner, trials)
    until(lambda: 0.2 < arm.progress()[-1] < 0.5)
    lose(100)
    tuner.ends(1, "watchdog keeps trying")
    assert STIFF.items() <= arm.gains().items()  # nothing crosses a lost link
    lose(0)
    until(lambda: arm.gains() == arm.originals, 60)
    arm.assert_safe()


def tune_a_node(lab, on_the_desk, trials):
    lab.python("-m", "wp_controller.ros.wheel_node")
    states = lab.record(Float64MultiArray, "base/state", lambda message: message.data[-3:])

    def gains():
        reply = lab.call("base/get_parameters", GetParameters, names=["kp", "ki"])
        return [value.double_value for value in reply.values]

    originals = gains()
    values = {f"{lab.namespace}/base:kp": 0.6, f"{lab.namespace}/base:ki": 4.0}
    (lab.folder / "good.json").write_text(json.dumps({"improved": True, "values": values}))
    ros = ["--ros-args", "-r", f"__ns:={lab.namespace}"]
    script = [sys.executable, "-m", "wp_controller.ros.wheel_trial", *ros]
    more = {"command": script, "start_from": "good.json", "explore": False}
    tuner = lab.run(ROOT / "config/wheel.yaml", parameters=more, prefix=on_the_desk)
    assert_loss_changes_no_cost(lab, tuner, trials)
    states().clear()
    until(lambda: states() and states()[-1][0] > 0 and states()[-1][1] > 2)
    lose(100)
    tuner.ends(1, "watchdog keeps trying")
    assert gains() == [0.6, 4.0] and states()[-1][0]  # nothing crosses a lost link
    lose(0)
    until(lambda: gains() == originals and states()[-1][0] == 0, 60)


def serve_goals(lab, on_the_desk, goals):
    """Both the goals and the corrected goals cross the link."""
    lab.cli = functools.partial(lab.cli, prefix=on_the_desk)
    bench = Bench(lab)
    bench.go(HOME)
    first, errors = len(bench.states), []
    lose(10)
    for pose in itertools.islice(itertools.cycle([AWAY, HOME]), goals):
        handle = bench.send(move(bench.measured, pose, 1.5))
        if not handle.accepted:  # when a message and its repeat are both lost
            bench.wait(5.0)
            assert not bench.moving
            continue
        assert bench.ending(handle) == (GoalStatus.STATUS_SUCCEEDED, 0)
        bench.wait(0.2)
        errors.append(np.abs(bench.measured - pose).max())
    lose(0)
    bench.wait(4.0)
    far = bench.measured + np.array([0, 0.8])
    handle = bench.send(move(bench.measured, far, 4.0))
    until(lambda: bench.moving)
    lose(100)
    bench.wait(5.0)
    lose(0)
    assert bench.ending(handle) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert np.abs(bench.measured - far).max() < SAG
    states = bench.states[first:]
    bench.go(HOME)
    lag = max(np.abs(state.error.positions).max() for state in states)
    print(f"{len(errors)} of {goals} goals ended within {max(errors):.4f} rad; lag {lag:.4f} rad")
    assert len(errors) >= 0.8 * goals and max(errors) < SAG / 2 and lag < 0.1


if __name__ == "__main__":
    case, desk, folder = sys.argv[1:]
    with Lab(Path(folder)) as lab:
        count = int(os.environ.get("WP_LOSSY_TRIALS", 3))
        globals()[case](lab, ["ip", "netns", "exec", desk], count)
