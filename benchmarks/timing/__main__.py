"""python -m benchmarks.timing [cycle] [lockstep] [reaction] [learners] [long] [commands]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import core, ros
from benchmarks.timing.processes import in_lab

METHODS = ("weight_perturbation", "fitted_perturbation")


def cycle():
    rounds = [(in_lab(ros.cycle_of_echo), in_lab(ros.cycle_of_tuner)) for _ in range(3)]
    echo, tuner = (np.concatenate(side) * 1e6 for side in zip(*rounds, strict=True))
    for share in (50, 99):
        a, b = np.percentile(tuner, share), np.percentile(echo, share)
        print(
            f"joint state to command, p{share}: {a:.0f} us, {a / b:.2f}x a bare echo node's {b:.0f}"
        )


def lockstep():
    rounds = [(in_lab(ros.rate_of_lockstep), in_lab(ros.rate_of_ping_pong)) for _ in range(3)]
    ours, bare = np.median(rounds, axis=0)
    print(f"lock-step: {ours:.0f} ticks/s, {ours / bare:.0%} of a bare ping-pong's {bare:.0f}")


def reaction():
    for cause, count in (("trip", 10), ("SIGINT", 3), ("SIGKILL", 10), ("SIGSTOP", 3)):
        rounds = 1e3 * np.array([in_lab(ros.reaction, cause) for _ in range(count)])
        for what, times in zip(("braking", "original gains"), rounds.T, strict=True):
            spread = f"median {np.median(times):.0f} ms, worst {max(times):.0f} of {count}"
            print(f"{cause} to {what}: {spread}")


def learners():
    for method in METHODS:
        print(f"ask + tell, 21 parameters, {method}: {core.ask_and_tell(method, 21) * 1e3:.2f} ms")
    small, large = (core.ask_and_tell(METHODS[0], count, 20) for count in (1000, 10_000))
    print(
        f"{METHODS[0]}, 10,000 parameters: {large * 1e3:.1f} ms, {large / small:.1f}x that of 1,000"
    )


def long():
    for method in METHODS:
        with tempfile.TemporaryDirectory() as folder:
            time, memory, resumed = core.long_run(Path(folder), method)
        growth = f"time per trial {time:.2f}x and memory {memory:.2f}x that at 2,000"
        print(f"10,000 trials, {method}: {growth}; resume {resumed:.1f} s")


def commands():
    bare = core.command("-c", "import numpy, yaml")
    check = core.command("-m", "wp_controller", "check", ros.DEMO, "--offline")
    print(f"check --offline: {check:.2f} s, {check / bare:.1f}x importing numpy and yaml")


PARTS = {part.__name__: part for part in (cycle, lockstep, reaction, learners, long, commands)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
