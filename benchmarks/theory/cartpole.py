"""Gymnasium's CartPole-v1. A return is the number of steps, at most 500, before the pole falls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.theory.checks import Check, mean
from wp_controller import Trial
from wp_controller.policies import PolicySettings
from wp_controller.rigs.gymnasium.rig import GymnasiumRig
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings
from wp_controller.schema.loader import load
from wp_controller.tuning.loop import make_tuner

GIBO = 468  # the published return of a linear policy after 50 episodes
SOLVED = 475  # the environment's own threshold
LINEAR = GymnasiumSettings(
    environment="CartPole-v1", trials=50, policy=PolicySettings(kind="linear")
)
NETWORK = load(GymnasiumSettings, [Path(__file__).parents[2] / "config/cartpole.yaml"], "/tuner")


def learned_return(settings: GymnasiumSettings, episodes: int) -> float:
    """Learn for `settings.trials` episodes, then average fresh `episodes` without exploring."""
    rig = GymnasiumRig(settings)
    tuner = make_tuner(settings, rig.parameters, rig.policy)
    for _ in range(settings.trials):
        trial = tuner.ask()
        tuner.tell_episode(trial, rig.run(trial))
    trials = [Trial(settings.trials + 1 + k, tuner.best()) for k in range(episodes)]
    return -float(np.mean([rig.run(trial).cost for trial in trials]))


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng = np.random.default_rng(seed)
    for name, settings, runs, target in (
        ("linear, default Tuner", LINEAR, 100, GIBO),
        ("softmax network, REINFORCE", NETWORK, 8, SOLVED),
    ):
        seeds = rng.integers(2**32, size=max(2, int(runs * effort))).tolist()
        returns = np.array([learned_return(replace(settings, seed=s), 10) for s in seeds])
        yield Check("CartPole return", name, *mean(returns), "≥", target)
