"""How much a learned correction cuts the RMS error of arms that take only positions.

A cell has the gains after so many trials, as medians over the seeds. In brackets is the lowest
gain on any scored path, after any trial, with any seed. `best` is the highest median at any trial.
"""

from __future__ import annotations

import argparse
import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy loads

import numpy as np

from benchmarks.servo.arm import Arm, specs
from benchmarks.servo.heat import MODES, Mode, heat
from benchmarks.servo.rivals import Fit, Ilc, Shift
from benchmarks.servo.speed import speed_table
from wp_controller import Correction

CONTESTANTS = {"Correction": Correction, "fit": Fit, "ilc": Ilc, "shift": Shift}


def cell(contestant: str, arm: Arm, mode: Mode, seeds: int) -> str:
    heats = [heat(CONTESTANTS[contestant], arm, mode, seed) for seed in range(seeds)]
    gains = np.median([gains for gains, _ in heats], axis=0)
    text = " / ".join(_gain(gains[mark - 1]) for mark in mode.marks)
    best = f", best {_gain(gains.max())}" if contestant == "ilc" else ""
    return f"{text}{best} ({min(lowest for _, lowest in heats):.2f})"


def _gain(gain: float) -> str:
    return f"{gain:.1f}" if gain < 100 else f"{gain:.0f}"


def main() -> None:
    arms, tables = specs(), [*MODES, "time"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.servo", description=__doc__)
    parser.add_argument("--arms", nargs="+", choices=arms, default=list(arms))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-rivals", action="store_true")
    args = parser.parse_args()
    for mode in (MODES[name] for name in args.tables if name in MODES):
        contestants = ["Correction", *(() if args.no_rivals else mode.rivals)]
        print(f"\n{mode.title}. After {' / '.join(map(str, mode.marks))} trials:\n")
        print("| Arm |", " | ".join(f"`{name}`" for name in contestants), "|")
        print("|---" * (1 + len(contestants)) + "|")
        for name in args.arms:
            arm = Arm(arms[name])
            cells = (cell(contestant, arm, mode, args.seeds) for contestant in contestants)
            print(f"| {name}{'*' * arms[name].held_out} |", " | ".join(cells), "|", flush=True)
    if "time" in args.tables:
        print("", *speed_table(), sep="\n")


if __name__ == "__main__":
    main()
