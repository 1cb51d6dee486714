"""Race on a set of problems, and print the share of the gap to the optimum that is left."""

from __future__ import annotations

import argparse
import json

import numpy as np

from benchmarks.suite.contestants import OURS, RIVALS
from benchmarks.suite.heat import Heat
from benchmarks.suite.sets import CACHE, SETS, draw, lowest

TRIALS = 30


def play(contestant: str, name: str) -> list[float]:
    """The true cost of what is handed over, and the number of trips."""
    heat = Heat(draw(name), TRIALS)
    return [heat.problem.cost((OURS | RIVALS)[contestant](heat)), heat.trips]


def gap(name: str, cost: float, least: float) -> float:
    """From 0 at the optimum to 1 at the start. Anything worse would not pass validation."""
    problem = draw(name)
    return float(np.clip((cost - least) / (problem.cost(problem.start) - least), 0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held_out")
    parser.add_argument("--contestants", nargs="+", choices=OURS | RIVALS, default=OURS | RIVALS)
    parser.add_argument("--fresh", action="store_true", help="run the rivals again")
    arguments = parser.parse_args()
    cache = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    names = SETS[arguments.set]
    families = np.array([name.partition(":")[0] for name in names])
    columns = list(dict.fromkeys(families))
    print(f"Percent of the gap left after {TRIALS} trials, on {len(names)} problems")
    print(f"{'':16}", *(f"{title:>8}" for title in ["mean", "median", "trips", *columns]))
    for contestant in arguments.contestants:
        gaps, trips = np.zeros((2, len(names)))
        for k, name in enumerate(names):
            known = cache[name] = cache.get(name) or {"lowest": lowest(draw(name))}
            if contestant in RIVALS and (arguments.fresh or contestant not in known):
                known[contestant] = play(contestant, name)
                rows = (f"{json.dumps(key)}: {json.dumps(row)}" for key, row in cache.items())
                CACHE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
            cost, trips[k] = known.get(contestant) or play(contestant, name)
            gaps[k] = 100 * gap(name, cost, known["lowest"])
        by_family = (gaps[families == family].mean() for family in columns)
        figures = gaps.mean(), np.median(gaps), trips.mean(), *by_family
        print(f"{contestant:16}", *(f"{figure:8.1f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
