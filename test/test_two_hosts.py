"""The tuner and the arm on two hosts: network namespaces joined by a link that fails.

The test makes the hosts, then runs this file as a program on the robot's.
"""

import os
import shutil
import subprocess
import sys
import uuid
from importlib.util import find_spec
from pathlib import Path

import pytest
from arm_bench import ArmBench
from lab import Lab, until
from simulated_link import STIFF


def sh(command):
    subprocess.run(command.split(), check=True)


@pytest.mark.ros
@pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")
@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("nft"), reason="needs root and nftables")
def test_loss_teaches_nothing_wrong_and_gains_come_back_after_a_partition(tmp_path):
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
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        environment.pop("ROS_LOCALHOST_ONLY", None)
        command = ["ip", "netns", "exec", robot, sys.executable, __file__, desk, tmp_path]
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


def on_the_robot(desk, lab):
    trials = int(os.environ.get("WP_LOSSY_TRIALS", 3))
    arm = ArmBench(lab)
    settings = arm.settings(STIFF, explore=False, trials=1000)
    tuner = lab.run(settings, prefix=["ip", "netns", "exec", desk])
    lab.after_trials(1)
    lose(10)
    until(lambda: len(lab.trials()) > trials or tuner.poll(), 30 * trials, lambda: tuner.output)
    assert tuner.poll() is None, tuner.output
    clean, *lossy = lab.trials()
    print(*((trial["ending"], trial["cost"], trial["seconds"]) for trial in lab.trials()), sep="\n")
    assert all(trial["ending"] != "tripped" for trial in lossy)
    costs = [trial["cost"] for trial in lossy if trial["ending"] == "completed"]
    assert len(costs) >= trials - 1 and all(0.6 < cost / clean["cost"] < 1.6 for cost in costs)

    until(lambda: 0.2 < arm.progress()[-1] < 0.5)
    lose(100)
    tuner.ends(1, "watchdog keeps trying")
    assert STIFF.items() <= arm.gains().items()  # nothing crosses a lost link
    lose(0)
    until(lambda: arm.gains() == arm.originals, 60)
    arm.assert_safe()


if __name__ == "__main__":
    with Lab(Path(sys.argv[2])) as lab:
        on_the_robot(sys.argv[1], lab)
