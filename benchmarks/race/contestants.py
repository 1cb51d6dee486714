"""Who races, and on what."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.race import identify, peers
from benchmarks.race.heat import ARMS, MARGIN, Heat
from benchmarks.race.rig import DURATION, GAINS
from wp_controller import Parameter, PidLoop, Tuner

EVERY_TASK = tuple(arm + start for arm in ARMS for start in ("", ":mixed"))
WITHOUT_MARGIN = tuple(t for t in EVERY_TASK if "best_known" in ARMS[t.partition(":")[0]])
WITH_MARGIN = tuple(t for t in EVERY_TASK if "best_with_margin" in ARMS[t.partition(":")[0]])
PUBLIC = ("ur5", "ur5:mixed", "panda", "panda:mixed")
SOFT = ("ur5", "panda")


@dataclass(frozen=True)
class Contestant:
    """A tuner in the race, with its tasks and the trials that it may use."""

    play: Callable[[Heat], None]
    tasks: tuple[str, ...]  # unless the command line names others
    budget: int = 100  # trials
    margin: bool = False  # whether its gains count only if they keep the margin


def tuner(heat: Heat, method: str, by_joint: bool = True) -> None:
    """The project's Tuner, told each joint's terms and strain, or else one number."""
    rig = heat.rig
    learner = Tuner(_parameters(heat, by_joint), method, heat.seed)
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


def frequency_response(heat: Heat) -> None:
    """The project's Tuner, told the loop and each recording. It stops when it has finished."""
    rig = heat.rig
    names = {joint: [f"{joint}.{gain}" for gain in GAINS] for joint in rig.joints}
    loop = PidLoop(names, rig.flaws.period, DURATION, rig.limit, rig.terms)
    learner = Tuner(_parameters(heat, True), seed=heat.seed, loop=loop, margin=MARGIN)
    while not learner.finished():
        trial = learner.ask()
        outcome = heat.run(np.array([trial.values[name] for name in rig.names]), trial.probe)
        if outcome.tripped:
            learner.tell_tripped(trial, outcome.tripped)
        else:
            learner.tell(trial, outcome.terms, outcome.strain, outcome.recording)
        best = learner.best()
        heat.recommend(np.array([best[name] for name in rig.names]), learner.finished())


def _parameters(heat: Heat, by_joint: bool) -> list[Parameter]:
    rig = heat.rig
    rows = zip(rig.names, heat.start, rig.lower, rig.upper, strict=True)
    return [Parameter(*row, row[0].rpartition(".")[0] if by_joint else None) for row in rows]


fitted = partial(tuner, method="fitted_perturbation")
CONTESTANTS = {
    "response": Contestant(frequency_response, WITH_MARGIN, budget=20, margin=True),
    "identify": Contestant(identify.tune, WITH_MARGIN, budget=8, margin=True),
    "fitted": Contestant(fitted, WITHOUT_MARGIN),
    "weight": Contestant(partial(tuner, method="weight_perturbation"), PUBLIC),
    "cobyqa": Contestant(partial(peers.cobyqa, radius=0.4, shared=10), WITHOUT_MARGIN),
    "dfols": Contestant(peers.dfols, PUBLIC),
    "fitted-1": Contestant(partial(fitted, by_joint=False), SOFT),
    "cobyla-1": Contestant(partial(peers.cobyla, per_joint=False, shared=12), SOFT),
    "cma-1": Contestant(partial(peers.cma, per_joint=False), SOFT, budget=1000),
}
