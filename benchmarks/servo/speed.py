"""The time that a correction takes, and the size of its snapshot, for 7 joints."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial

import numpy as np

from benchmarks.servo.arm import Arm, specs
from wp_controller import Correction


def _median_time(call: Callable[[], object], repeats: int) -> str:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return f"{1e3 * np.median(times):.1f} ms"


def speed_table() -> Iterator[str]:
    """The lines of a table of processor times, with a full memory of trials."""
    arm, rng = Arm(specs()["hobby"]), np.random.default_rng(0)
    correction = Correction(arm.joints, period=arm.period)

    for _ in range(24):
        path = arm.path(rng)
        command = correction.command(path)
        correction.learn(path, command, arm.follow(command, correction.trials))
    yield "| 7 joints, after 24 trials | Median |"
    yield "|---|---|"
    yield f"| Snapshot | {len(json.dumps(correction.snapshot())) / 1e6:.2f} MB |"
    path = arm.path(rng)
    measured = arm.follow(path, 0)
    took = _median_time(lambda: copy(correction).learn(path, path, measured), 5)
    yield f"| `learn`, 3 s at 250 Hz | {took} |"
    for ticks, period in ((1000, 0.1), (1000, 0.004), (5000, 0.02), (60_000, 0.001)):
        times = np.arange(ticks)[:, None] * period
        waves = path[0] + 0.2 * (1 - np.cos(times * np.linspace(1, 2, path.shape[1])))
        took = _median_time(partial(correction.command, waves, period), 15)
        yield f"| `command`, {ticks:,} points {1e3 * period:g} ms apart | {took} |"
