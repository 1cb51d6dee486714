"""One learner on one arm. A gain is the RMS error without correction over that with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.servo.arm import Arm

SCORING_SEED = 999

Paths = list[np.ndarray]


@dataclass(frozen=True)
class Mode:
    """What is run, and what is scored."""

    title: str
    marks: tuple[int, ...]  # trials after which the gain is reported
    rivals: tuple[str, ...]
    paths: Callable[[Arm, np.random.Generator], tuple[Paths, Paths]]  # scored, and run in order


def _new(arm: Arm, rng: np.random.Generator) -> tuple[Paths, Paths]:
    return [arm.path(rng) for _ in range(5)], [arm.path(rng) for _ in range(12)]


def _same(arm: Arm, rng: np.random.Generator) -> tuple[Paths, Paths]:
    path = arm.path(rng)
    return [path], [path] * 30


MODES = {
    "new": Mode("A new path each trial; scored on five others", (3, 6, 12), ("fit", "shift"), _new),
    "same": Mode("One path, repeated", (2, 4, 30), ("ilc",), _same),
}


def heat(kind: Callable, arm: Arm, mode: Mode, seed: int) -> tuple[list[float], float]:
    """The gain after each trial, and the lowest gain on any scored path after any trial."""
    learner = kind(arm.joints, period=arm.period)
    scored, run = mode.paths(arm, np.random.default_rng(seed))

    def errors(command: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.array([np.mean((arm.follow(command(p), SCORING_SEED) - p) ** 2) for p in scored])

    before, gains, lowest = errors(lambda path: path), [], np.inf
    for trial, path in enumerate(run, start=1):
        command = learner.command(path)
        learner.learn(path, command, arm.follow(command, (seed, trial)))
        after = errors(learner.command)
        lowest = min(lowest, np.sqrt(before / after).min())
        gains.append(np.sqrt(before.sum() / after.sum()))
    return gains, lowest


def sensor_gain(arm: Arm, seed: int) -> float:
    """The gain on the repeated path if only the sensor's noise and steps were left."""
    (path,), _ = _same(arm, np.random.default_rng(seed))
    return np.sqrt(np.mean((arm.follow(path, SCORING_SEED) - path) ** 2)) / arm.resolution
