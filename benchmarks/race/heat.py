"""One contestant on one task with one seed."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.race.rig import Flaws, Outcome, Rig

ROBOTS = Path(__file__).parent.parent / "robots"
ARMS = json.loads((ROBOTS / "arms.json").read_text())
TRIP_WINDOW = 50  # trials in which trips are counted
MARGIN, MARGIN_TESTED = 2.0, 1.8  # 6 dB is asked for, and 5 dB must hold


class Finished(BaseException):
    """Ends a contestant's loop, through any library that catches Exception."""


@dataclass
class Score:
    """How a contestant did in one heat."""

    ratios: dict[int, float] = field(default_factory=dict)  # trial -> multiple of the best cost
    trips: list[int] = field(default_factory=list)  # the trials that tripped
    stop: int | None = None  # the trial after which the contestant would have stopped by itself
    margin_db: float | None = None  # of the last gains, without dry friction

    def trials_to(self, ratio: float) -> float:
        return min((n for n, reached in self.ratios.items() if reached <= ratio), default=math.inf)

    def ratio_at(self, trial: float = math.inf) -> float:
        return self.ratios[max(n for n in self.ratios if n <= trial)]

    def trips_by(self, trial: int = TRIP_WINDOW) -> int:
        return sum(n <= trial for n in self.trips)


class Heat:
    """A task is `ARM`, from soft gains, or `ARM:mixed`. Scoring trials are free and unseen.

    With `margin`, only gains that still run when raised count. The mark is then the best gains
    known that keep MARGIN without the help of dry friction.
    """

    def __init__(self, task: str, seed: int, budget: int, margin: bool = False) -> None:
        self._arm = task.partition(":")[0]
        self._margin = margin
        self.rig, self.start = load_rig(self._arm), _start(task, seed)
        self.seed, self.budget = seed, budget
        self.recommended = self.start
        self.trials, self._next_check = 0, 1
        self.score = Score({0: _ratio(self._arm, tuple(self.start), margin)})

    def run(self, gains: np.ndarray, probe: np.ndarray | None = None) -> Outcome:
        if self.trials == self.budget:
            raise Finished
        if np.any(gains < self.rig.lower * 0.999999) or np.any(gains > self.rig.upper * 1.000001):
            raise ValueError("a trial left the bounds")
        self.trials += 1
        outcome = self.rig.run(gains, (self.seed, self.trials), probe)
        if outcome.tripped:
            self.score.trips.append(self.trials)
        return outcome

    def recommend(self, gains: np.ndarray, finished: bool = False) -> None:
        """Name the gains that the contestant would hand over now, and whether it would stop."""
        self.recommended = gains
        if finished and self.score.stop is None:
            self.score.stop = self._next_check = self.trials
        if self.trials >= min(self._next_check, self.budget):
            self.score.ratios[self.trials] = _ratio(self._arm, tuple(gains), self._margin)
            marks_left = self.score.trials_to(1.2) == math.inf
            self._next_check = self.trials + 1 + self.trials // (30 if marks_left else 5)


@cache
def load_rig(arm: str) -> Rig:
    spec = ARMS[arm]
    flaws = {flaw.name: spec[flaw.name] for flaw in fields(Flaws) if flaw.name in spec}
    return Rig(ROBOTS / spec["urdf"], spec["layout"], Flaws(**flaws))


def limit_db(fails: Callable[[float], bool]) -> float:
    """The factor from which something `fails`, by bisection from 0 to 24 dB."""
    low, high = 0.0, 24.0
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (low, middle) if fails(10 ** (middle / 20)) else (middle, high)
    return low


def mean_cost(rig: Rig, gains: np.ndarray) -> float:
    return float(np.mean([rig.run(gains, (999, k)).cost for k in range(4)]))


@cache
def _ratio(arm: str, gains: tuple[float, ...], margin: bool) -> float:
    rig = load_rig(arm)
    if margin and rig.run(MARGIN_TESTED * np.array(gains), (999, 4)).tripped:
        return math.inf
    return (
        mean_cost(rig, np.array(gains)) / ARMS[arm]["best_with_margin" if margin else "best_known"]
    )


@cache
def _start(task: str, seed: int) -> np.ndarray:
    """Gains that are stable with 20% to spare, at three or more times the best known cost."""
    arm, _, mixed = task.partition(":")
    rig, rng = load_rig(arm), np.random.default_rng(seed)
    good = np.array(ARMS[arm]["good_gains"])
    best = ARMS[arm].get("best_known") or ARMS[arm]["best_with_margin"]
    centre, low, worst = (good, -1.4, 12) if mixed else (rig.soft, -0.7, 1000)
    while True:
        gains = centre * np.exp(rng.uniform(low, 0.7, centre.size))
        gains = np.clip(gains, rig.lower * 1.5, rig.upper / 1.5)
        probes = (rig.run(gains * more, (seed, k)) for k in (1, 2) for more in (1.2, 1.0))
        stable = all(max(probe.strain.values()) < 0.8 for probe in probes)
        if stable and 3 <= mean_cost(rig, gains) / best <= worst:
            return gains
