"""The time that a correction takes, and the size of its snapshot, for 7 joints."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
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

    def trial() -> None:
        path = arm.path(rng)
        command = correction.command(path)
        correction.learn(path, command, arm.follow(command, correction.trials))

    for _ in range(24):
        trial()
    yield "| 7 joints, after 24 trials | Median |"
    yield "|---|---|"
    yield f"| Snapshot | {len(json.dumps(correction.snapshot())) / 1e6:.2f} MB |"
    yield f"| `command` and `learn`, 3 s at 250 Hz | {_median_time(trial, 5)} |"
    home = arm.path(rng)[0]
    for duration, period, repeats in (
        (10, 0.01, 50),
        (100, 0.1, 50),
        (100, 0.02, 20),
        (600, 1e-3, 1),
    ):
        times = np.arange(round(duration / period))[:, None] * period
        path = home + 0.2 * (1 - np.cos(times * np.linspace(1, 2, len(home))))
        took = _median_time(partial(correction.command, path, period), repeats)
        yield f"| `command`, {duration} s at {1 / period:.0f} Hz | {took} |"
    took = _median_time(partial(correction.learn, path, path, path - 0.01, period), 1)
    yield f"| `learn`, {duration} s at {1 / period:.0f} Hz | {took} |"
