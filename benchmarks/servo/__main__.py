"""How much a learned correction cuts the RMS error of arms that take only positions.

A cell has the gains after so many trials, as medians over the seeds. In brackets is the lowest
gain on any scored path, after any trial, with any seed. `best` is the highest median at any trial.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy loads

import numpy as np

from benchmarks.servo.arm import Arm, drawn, specs
from benchmarks.servo.heat import MODES, Mode, heat, sensor_gain
from benchmarks.servo.rivals import Fit, Ilc, Shift
from benchmarks.servo.speed import speed_table
from benchmarks.servo.stand_in import stand_in_table
from wp_controller import Correction

CONTESTANTS = {"Correction": Correction, "fit": Fit, "ilc": Ilc, "shift": Shift}


def cell(contestant: str, arm: Arm, mode: Mode, seeds: int) -> str:
    heats = [heat(CONTESTANTS[contestant], arm, mode, seed) for seed in range(seeds)]
    gains = np.median([gains for gains, _ in heats], axis=0)
    text = " / ".join(_gain(gains[mark - 1]) for mark in mode.marks)
    best = f", best {_gain(gains.max())}" if contestant == "ilc" else ""
    return f"{text}{best} ({min(lowest for _, lowest in heats):.1f})"


def _gain(gain: float) -> str:
    return f"{gain:.1f}" if gain < 100 else f"{gain:.0f}"


def race_table(mode: Mode, arms: list[str], seeds: int) -> Iterator[str]:
    """The lines of a table with a row for each arm."""
    contestants, repeated = ["Correction", *mode.rivals], mode is MODES["same"]
    yield f"{mode.title}. After {' / '.join(map(str, mode.marks))} trials:\n"
    yield f"| Arm | `{'` | `'.join(contestants)}` |" + " Sensor |" * repeated
    yield "|---" * (1 + len(contestants) + repeated) + "|"
    for name in arms:
        arm = Arm(drawn(int(name)) if name.isdecimal() else specs()[name])
        cells = [cell(contestant, arm, mode, seeds) for contestant in contestants]
        if repeated:
            cells.append(_gain(np.median([sensor_gain(arm, seed) for seed in range(seeds)])))
        yield f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    tables = [*MODES, "stand-in", "time"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.servo", description=__doc__)
    parser.add_argument(
        "--arms",
        nargs="+",
        default=["hobby", "industrial"],
        help="names in arms.json, or numbers that each draw an arm at random",
    )
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    if unknown := [name for name in args.arms if not (name.isdecimal() or name in specs())]:
        parser.error(f"{unknown[0]} is neither a number nor one of {', '.join(specs())}")
    for table in args.tables:
        if table in MODES:
            lines = race_table(MODES[table], args.arms, args.seeds)
        else:
            lines = speed_table() if table == "time" else stand_in_table(args.seeds)
        for line in lines:
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
