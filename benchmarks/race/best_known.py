"""Search for an arm's best gains that keep the margin, and print them for arms.json.

CMA-ES starts from the best of three runs of `response`, lowered a little. A new arm needs rough
values of `best_with_margin` and `good_gains` first.
"""

from __future__ import annotations

import argparse

import cma
import numpy as np

from benchmarks.race.contestants import frequency_response
from benchmarks.race.heat import ARMS, MARGIN, Heat, load_rig, mean_cost
from benchmarks.race.rig import Rig


def search(rig: Rig, start: np.ndarray, trials: int) -> np.ndarray:
    """The gains with the lowest cost that are stable as they are, and when raised by MARGIN."""

    def gains(x: np.ndarray) -> np.ndarray:
        return np.clip(np.exp(x), rig.lower, rig.upper)

    def cost(x: np.ndarray) -> float:
        growth = max(1, *(rig.growth(factor * gains(x)) for factor in (1, MARGIN)))
        rate = np.log(growth) / rig.flaws.period  # 1/s
        return np.log(min(rig.run(gains(x), (999, 0)).cost, 1e8)) + rate

    spread = np.tile([1, 5, 1], len(rig.joints))  # i matters least, and has the widest range
    options = {"verbose": -9, "seed": 1, "CMA_stds": spread}
    strategy = cma.CMAEvolutionStrategy(np.log(start), 0.08, options)
    strategy.optimize(cost, maxfun=trials)
    return gains(strategy.result.xbest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race.best_known")
    parser.add_argument("arms", nargs="+", choices=ARMS)
    parser.add_argument("--trials", type=int, default=2000)
    args = parser.parse_args()
    for arm in args.arms:
        rig, heats = load_rig(arm), [Heat(arm, seed, 20, margin=True) for seed in range(3)]
        for heat in heats:
            frequency_response(heat)
        start = min(heats, key=lambda heat: heat.score.ratio_at()).recommended
        found = search(rig, start / 1.05, args.trials)
        print(arm, f"{mean_cost(rig, found):.4g}", [float(f"{gain:.3g}") for gain in found])


if __name__ == "__main__":
    main()
