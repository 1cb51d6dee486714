"""Cost and trips against trials."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.race.contestants import CONTESTANTS
from benchmarks.race.heat import TRIP_WINDOW, Score

TRIALS = range(TRIP_WINDOW + 1)
TICKS = [1, 1.5, 3, 10, 30, 100]


def plot(results: dict[tuple[str, str], list[Score]], tasks: list[str], path: Path) -> None:
    """One column for each of `tasks`. `results` is keyed by task and contestant."""
    figure = Figure(figsize=(3 * len(tasks) + 1, 5.5), layout="constrained")
    costs, trips = figure.subplots(2, len(tasks), sharex=True, sharey="row", squeeze=False)
    lines = {}
    for (task, name), scores in results.items():
        if task not in tasks or CONTESTANTS[name].margin:
            continue
        column = tasks.index(task)
        style = {
            "color": f"C{list(CONTESTANTS).index(name)}",
            "linestyle": "--" if name.endswith("-1") else "-",
            "linewidth": 2.5 if name == "fitted" else 1.2,
        }
        ratios = [np.median([score.ratio_at(n) for score in scores]) for n in TRIALS]
        (lines[name],) = costs[column].semilogy(TRIALS, ratios, **style)
        counts = [np.mean([score.trips_by(n) for score in scores]) for n in TRIALS]
        trips[column].plot(TRIALS, counts, **style)
    for task, above, below in zip(tasks, costs, trips, strict=True):
        above.set_title(task)
        above.axhline(1.5, color="grey", linewidth=0.6)
        above.set_yticks(TICKS, [str(tick) for tick in TICKS])
        below.set_xlabel("trials")
    costs[0].set_ylabel("median cost / best known")
    trips[0].set_ylabel("mean trips so far")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    figure.savefig(path, dpi=90)
