"""Count the robot trials that each tuner needs to come near the best known gains.

A task is an arm, from soft gains, or ARM:mixed, from gains that are off in both directions.
A contestant whose name ends in -1 is told one number a trial. RACE_WORKERS sets the processes.
`response` and `identify` must keep a gain margin, and race against the best gains that do.
"""

from __future__ import annotations

import argparse
import contextlib
import math
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy loads

import numpy as np

from benchmarks.race.contestants import CONTESTANTS, EVERY_TASK, WITHOUT_MARGIN
from benchmarks.race.heat import Finished, Heat, Score, limit_db
from benchmarks.race.plot import plot

HEADER = (
    "| Task | Contestant | To 1.5× | To 1.2× | Trips | Final | Worst | Stops at | Cost then "
    "| Least dB |"
)
PLOTTED = ["ur5", "panda", "panda:mixed", "random_b"]


def run_heat(name: str, task: str, seed: int) -> Score:
    contestant = CONTESTANTS[name]
    heat = Heat(task, seed, contestant.budget, contestant.margin)
    with contextlib.suppress(Finished):
        contestant.play(heat)
    if contestant.margin:
        heat.score.margin_db = limit_db(lambda k: heat.rig.growth(k * heat.recommended) > 1)
    return heat.score


def row(task: str, name: str, scores: list[Score]) -> str:
    """Medians over the seeds, except for the mean of the trips and the worst final cost."""
    finals = [score.ratio_at() for score in scores]
    stop = np.median([score.stop or math.inf for score in scores])
    then = np.median([score.ratio_at(score.stop or math.inf) for score in scores])
    cells = [
        *(_count(np.median([score.trials_to(mark) for score in scores])) for mark in (1.5, 1.2)),
        f"{np.mean([score.trips_by() for score in scores]):.1f}",
        *(_ratio(ratio) for ratio in (np.median(finals), max(finals))),
        *((_count(stop), _ratio(then)) if stop < math.inf else ("", "")),
        "" if scores[0].margin_db is None else f"{min(score.margin_db for score in scores):.1f}",
    ]
    return "| " + " | ".join([task, name, *cells]) + " |"


def _count(trials: float) -> str:
    return f"{trials:.0f}" if trials < math.inf else "–"


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < math.inf else "fails"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    parser.add_argument("--contestants", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--tasks", nargs="+", choices=EVERY_TASK, help="default: those of the docs")
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--plot", type=Path, help="write a picture to this file")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be 1 or more")
    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n")
    results = {}
    with ProcessPoolExecutor(int(os.environ.get("RACE_WORKERS", os.cpu_count() or 1))) as pool:
        for task in args.tasks or EVERY_TASK:
            for name in args.contestants:
                usual = CONTESTANTS[name]
                if task in (WITHOUT_MARGIN if args.tasks and not usual.margin else usual.tasks):
                    scores = list(pool.map(partial(run_heat, name, task), range(args.seeds)))
                    results[task, name] = scores
                    print(row(task, name, scores), flush=True)
    if args.plot:
        plot(results, args.tasks or PLOTTED, args.plot)


if __name__ == "__main__":
    main()
