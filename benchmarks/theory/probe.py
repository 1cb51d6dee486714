"""Watches the updates of a real Tuner, through its public calls alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wp_controller import Parameter, Trial, Tuner
from wp_controller.core.arrays import Array
from wp_controller.core.trial import WHOLE, Episode, scored

Plant = Callable[[Trial], Episode]
AS_WRITTEN: dict[str, Any] = {"step": "plain", "clip": 0, "max_step": 1e9}  # no safeguards
TINY = 1e-11  # a learning rate at which the weights stand still, but updates can be read
FROZEN: dict[str, Any] = AS_WRITTEN | {"learning_rate": TINY}
KURTOSIS = {"gaussian": 3.0, "uniform": 9 / 5, "sign": 1.0}  # μ₄ / σ⁴


def weights(start: Sequence[float]) -> list[Parameter]:
    """With bounds of ±1, a weight is its own coordinate."""
    return [Parameter(f"w{k}", value, -1.0, 1.0) for k, value in enumerate(start)]


def frozen(method: str, count: int, rng: np.random.Generator, **options: Any) -> Tuner:
    """A tuner of `count` weights, which stay at 0."""
    return Tuner(weights([0.0] * count), method, int(rng.integers(2**32)), **FROZEN, **options)


def plant_of(cost: Callable[[Array], float]) -> Plant:
    return lambda trial: scored({WHOLE: {"cost": cost(np.array([*trial.values.values()]))}})


def path(tuner: Tuner, plant: Plant, updates: int, trials_each: int = 1) -> Array:
    """The weights at the start, and after each update."""
    points = [[*tuner.best().values()]]
    for _ in range(updates):
        for _ in range(trials_each):
            trial = tuner.ask()
            tuner.tell_episode(trial, plant(trial))
        points.append([*tuner.best().values()])
    return np.array(points)


def estimates(
    tuner: Tuner, plant: Plant, count: int, trials_each: int = 1, warm_up: int = 0
) -> Array:
    """-Δα / η of a FROZEN tuner: its estimates of the gradient, a row each."""
    return -np.diff(path(tuner, plant, warm_up + count, trials_each), axis=0)[warm_up:] / TINY
