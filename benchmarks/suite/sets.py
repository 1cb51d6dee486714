"""The problems by name, and the sets of them. A name is `family:seed`."""

from __future__ import annotations

import math
import zlib
from pathlib import Path

import numpy as np
from scipy import optimize

from benchmarks.suite import formulas, plants
from benchmarks.suite.problem import Problem

CACHE = Path(__file__).with_name("rivals.json")  # the rivals' results, and each least cost
TUNED_ON = (formulas.bowl, formulas.valley, formulas.sparse, formulas.cliff)
TUNED_ON += (plants.process, plants.wheel, plants.weights)
UNSEEN = (formulas.well, formulas.ridge)
UNSEEN += (plants.cascade, plants.observer, plants.follower, plants.cogging)
FAMILIES = {family.__name__: family for family in TUNED_ON + UNSEEN}
SETS = {
    "tuning": [f"{family.__name__}:{seed}" for family in TUNED_ON for seed in range(4)],
    "held_out": [f"{family.__name__}:{seed}" for family in UNSEEN for seed in range(100, 108)],
}


def draw(name: str) -> Problem:
    """The first problem from this name's seed whose start does not trip."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    while True:
        problem = FAMILIES[name.partition(":")[0]](rng)
        if math.isfinite(problem.cost(problem.start)):
            return problem


def lowest(problem: Problem) -> float:
    """The least cost, from its formula or from thousands of noiseless trials."""
    if problem.lowest is not None:
        return problem.lowest
    found = optimize.differential_evolution(
        lambda z: min(problem.cost(problem.values(z)), 1e30),
        [(0, 1)] * len(problem.variables),
        x0=problem.unit_start(),
        popsize=6,
        maxiter=50,
        tol=1e-4,
        polish=False,
        seed=0,
    )
    return float(found.fun)
