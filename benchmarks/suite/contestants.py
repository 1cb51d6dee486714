"""Who races. Each plays a heat from the problem's start, and returns what it would hand over.

A rival works on each variable's natural scale, sees a trip as twice its worst cost, and hands
over its best trial. Those named `-log` are given the log of the cost.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import Bounds

from benchmarks.suite.heat import Heat
from wp_controller import Parameter, Tuner
from wp_controller.core.arrays import Array

RADIUS = 0.2  # COBYQA's first trust region, as a share of each range


def tuner(heat: Heat, method: str | None = None) -> Array:
    """The project's Tuner, told the start, the bounds and one number."""
    parameters = [
        Parameter(v.name, v.start, v.lower, v.upper, integer=v.integer)
        for v in heat.problem.variables
    ]
    learner = Tuner(parameters, method)
    for _ in range(heat.trials):
        trial = learner.ask()
        learner.tell(trial, heat.run(np.array([*trial.values.values()], float)))
    return np.array([*learner.best().values()], float)


def cobyqa(heat: Heat, log: bool, lean: bool = False) -> Array:
    """It restarts from its best trial on converging. A `lean` model takes n + 2 trials, not 2n + 1.

    The solver would move a start that is near a bound, so the start is run first in any case.
    """
    from cobyqa import minimize

    problem, points = heat.problem, [heat.problem.unit_start()]
    first = _measure(heat, problem.start, log)

    def cost(z: Array) -> float:
        if np.allclose(z, points[0], rtol=0, atol=1e-12):
            return first
        if len(heat.costs) == heat.trials:
            return first
        points.append(z.copy())
        return _measure(heat, problem.values(z), log)

    size = len(problem.variables)
    options = {"radius_init": RADIUS, "radius_final": 1e-3, "maxfev": 2 * size + heat.trials}
    options["nb_points"] = size + 2 if lean else 2 * size + 1
    while len(heat.costs) < heat.trials:
        box = Bounds(np.zeros(size), np.ones(size))
        minimize(cost, points[np.argmin(heat.costs)], bounds=box, options=options)
    return heat.values[np.argmin(heat.costs)]


def optuna(heat: Heat, sampler: str, log: bool) -> Array:
    """A sampler with its default settings."""
    import optuna

    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    variables = heat.problem.variables

    def objective(trial: optuna.Trial) -> float:
        suggest = {True: trial.suggest_int, False: trial.suggest_float}
        values = [suggest[v.integer](v.name, v.lower, v.upper, log=v.log) for v in variables]
        return _measure(heat, np.array(values, float), log)

    seed = int(1e6 * heat.problem.unit_start()[0])
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
    study.enqueue_trial({v.name: v.start for v in variables})
    study.optimize(objective, heat.trials)
    return heat.values[np.argmin(heat.costs)]


def _measure(heat: Heat, values: Array, log: bool) -> float:
    cost = min(heat.run(values), 2 * max(filter(math.isfinite, heat.costs)))
    return math.log(cost) if log else cost


OURS: dict[str, Callable[[Heat], Array]] = {
    "default": tuner,
    "fitted": partial(tuner, method="fitted_perturbation"),
    "weight": partial(tuner, method="weight_perturbation"),
}
RIVALS: dict[str, Callable[[Heat], Array]] = {
    "cobyqa": partial(cobyqa, log=False),
    "cobyqa-log": partial(cobyqa, log=True),
    "cobyqa-lean-log": partial(cobyqa, log=True, lean=True),
    "gp": partial(optuna, sampler="GPSampler", log=False),
    "gp-log": partial(optuna, sampler="GPSampler", log=True),
    "tpe": partial(optuna, sampler="TPESampler", log=False),
}
