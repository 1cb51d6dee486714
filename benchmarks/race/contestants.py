"""Who races, and on what."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.race import peers
from benchmarks.race.heat import ARMS, Heat
from wp_controller import Parameter, Tuner

EVERY_TASK = tuple(arm + start for arm in ARMS for start in ("", ":mixed"))
PUBLIC = ("ur5", "ur5:mixed", "panda", "panda:mixed")
SOFT = ("ur5", "panda")


@dataclass(frozen=True)
class Contestant:
    play: Callable[[Heat], None]
    tasks: tuple[str, ...]  # unless the command line names others
    budget: int = 100  # trials


def tuner(heat: Heat, method: str, by_joint: bool = True) -> None:
    """The project's Tuner, told each joint's terms and strain, or else one number."""
    rig = heat.rig
    rows = zip(rig.names, heat.start, rig.lower, rig.upper, strict=True)
    parameters = [Parameter(*row, row[0].rpartition(".")[0] if by_joint else None) for row in rows]
    learner = Tuner(parameters, method, heat.seed)
    while True:
        trial = learner.ask()
        outcome = heat.run(np.array([trial.values[name] for name in rig.names]))
        if outcome.tripped:
            learner.tell_tripped(trial, outcome.tripped if by_joint else None)
        elif by_joint:
            learner.tell(trial, outcome.terms, outcome.strain)
        else:
            learner.tell(trial, outcome.cost)
        best = learner.best()
        heat.recommend(np.array([best[name] for name in rig.names]), learner.finished())


fitted = partial(tuner, method="fitted_perturbation")
CONTESTANTS = {
    "fitted": Contestant(fitted, EVERY_TASK),
    "weight": Contestant(partial(tuner, method="weight_perturbation"), PUBLIC),
    "cobyqa": Contestant(partial(peers.cobyqa, radius=0.4, shared=10), EVERY_TASK),
    "dfols": Contestant(peers.dfols, PUBLIC),
    "fitted-1": Contestant(partial(fitted, by_joint=False), SOFT),
    "cobyla-1": Contestant(partial(peers.cobyla, per_joint=False, shared=12), SOFT),
    "cma-1": Contestant(partial(peers.cma, per_joint=False), SOFT, budget=1000),
}
