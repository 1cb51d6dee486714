"""The figure in docs/theory.md. Lines are theory, and dots are measurements."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.theory.checks import Check
from benchmarks.theory.descent import descend

PANELS = (  # the series that start with this; title; x; y; which axes are logarithmic
    ("contraction", "Contraction of E|α|² in one update", "η", "factor", ""),
    ("floor", "Where the descent settles", "σ", "E|α|²", "xy"),
    ("SNR, ", "Signal to noise on a linear cost", "N", "SNR", "xy"),
    ("SNR with", "With noise and curvature", "σ", "SNR", "x"),
    ("bias of the online", "Bias of the online rule", "trace_decay", "share of the gradient", ""),
)


def draw(checks: Sequence[Check], path: Path) -> None:
    figure = Figure(figsize=(12, 7), layout="constrained")
    first, *others = figure.subplots(2, 3).flat
    _paths(first)
    for axes, (prefix, title, x, y, logs) in zip(others, PANELS, strict=True):
        _series(axes, [check for check in checks if check.series.startswith(prefix)])
        scales = {f"{axis}scale": "log" for axis in logs}
        axes.set(title=title, xlabel=x, ylabel=y, **scales)
    figure.savefig(path, dpi=90)


def _paths(axes: Axes) -> None:
    x, y = np.meshgrid(*[np.linspace(-1, 1, 80)] * 2)
    axes.contour(x, y, (x**2 + y**2) / 2, 10, colors="0.85", linewidths=0.8)
    for seed, (noise, start) in enumerate(
        [("gaussian", (-0.8, 0.6)), ("uniform", (0.8, 0.6)), ("sign", (0.3, -0.9))]
    ):
        axes.plot(*descend(start, noise, 0.08, 0.05, 60, seed).T, ".-", ms=4, lw=1, label=noise)
    axes.set(title="Descent on |α|²/2 (η 0.08, σ 0.05)", xlabel="α₁", ylabel="α₂")
    axes.legend(loc="lower left")


def _series(axes: Axes, checks: Sequence[Check]) -> None:
    names = list(dict.fromkeys(check.series for check in checks))
    for name in names:
        rows = [(c.at, c.measured, c.error, c.predicted) for c in checks if c.series == name]
        at, measured, error, predicted = np.array(rows).T
        (line,) = axes.plot(at, predicted, lw=1, label=name.partition(", ")[2])
        axes.errorbar(at, measured, 2 * error, fmt="o", ms=4, color=line.get_color())
    if len(names) > 1:
        axes.legend()
