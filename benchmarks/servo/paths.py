"""Paths around a home pose, shape (ticks, joints). Each kind is called as (home, rng, period)."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np


def minimum_jerk(s: np.ndarray) -> np.ndarray:
    """The share of a move that is done at the share `s` of its time."""
    s = np.clip(s, 0.0, 1.0)
    return 10 * s**3 - 15 * s**4 + 6 * s**5


def three_moves(home: np.ndarray, rng: np.random.Generator, period: float) -> np.ndarray:
    """Minimum-jerk moves of 0.8 s, each followed by 0.2 s of rest."""
    stops = [home, *(home + rng.uniform(-0.45, 0.45, (2, home.size))), home]
    blend = minimum_jerk(np.arange(round(1 / period)) * period / 0.8)[:, None]
    return np.vstack([a + (b - a) * blend for a, b in pairwise(stops)])


def trapezoids(home: np.ndarray, rng: np.random.Generator, period: float) -> np.ndarray:
    """Four moves of 0.8 to 1.6 s without rests. The acceleration steps, from the first tick on."""
    stops = [home, *(home + rng.uniform(-0.5, 0.5, (3, home.size))), home]
    moves = []
    for a, b in pairwise(stops):
        s = np.linspace(0, 1, round(rng.uniform(0.8, 1.6) / period))
        blend = np.cumsum(np.minimum(np.minimum(s, 1 - s), 0.3))
        moves.append(a + (b - a) * blend[:, None] / blend[-1])
    return np.vstack(moves)


def waves(home: np.ndarray, rng: np.random.Generator, period: float) -> np.ndarray:
    """Three sines of 0.1 to 0.9 Hz on each joint, for 6 s."""
    time = np.arange(round(6 / period) + 1)[:, None] * period
    frequency, phase = rng.uniform(0.1, 0.9, (3, 1, home.size)), rng.random((3, 1, home.size))
    sines = 0.06 / (frequency + 0.1) * np.sin(2 * np.pi * (frequency * time + phase))
    return home + minimum_jerk(time / 1.2) * minimum_jerk((6 - time) / 1.2) * sines.sum(axis=0)


def slow_moves(home: np.ndarray, rng: np.random.Generator, period: float) -> np.ndarray:
    """Minimum-jerk moves of 3 s. In each, about a third of the joints keep still."""
    stops = [home]
    for _ in range(2):
        goal = home + rng.uniform(-0.4, 0.4, home.size)
        stops.append(np.where(rng.random(home.size) < 1 / 3, stops[-1], goal))
    blend = minimum_jerk(np.arange(round(3.5 / period)) * period / 3)[:, None]
    return np.vstack([a + (b - a) * blend for a, b in pairwise([*stops, home])])


PATHS: dict[str, Callable[[np.ndarray, np.random.Generator, float], np.ndarray]] = {
    kind.__name__: kind for kind in (three_moves, trapezoids, waves, slow_moves)
}


def variant(path: np.ndarray, speed: float) -> np.ndarray:
    """The path at a share of its speed, and backwards if that is negative."""
    ticks = np.linspace(0, len(path) - 1, round((len(path) - 1) / abs(speed)) + 1)
    slower = np.transpose([np.interp(ticks, np.arange(len(path)), joint) for joint in path.T])
    return slower if speed > 0 else slower[::-1]
