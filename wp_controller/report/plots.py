"""The report's plots, as SVG. Users' names stay out of them: captions are the page's job."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from wp_controller.core.arrays import Array
from wp_controller.report.history import History, Trace, TrialOutcome, share
from wp_controller.tuning.summary import rounded

OLD, NEW, TRIED, TRIP, GREY = "#d97706", "#0b62c4", "#8db6e3", "#c81e1e", "#6b7280"
PHASES = {  # phase: label, colour, marker
    "learn": ("learning", TRIED, "o"),
    "play": ("fixed values", TRIED, "o"),
    "noise": ("checks", GREY, "o"),
    "proof": ("checks", GREY, "o"),
    "margin": ("checks", GREY, "o"),
    "probe": ("probed, with the probe's cost", GREY, "v"),
    "refine": ("refining", NEW, "o"),
    "payload_before": ("other payload, old", OLD, "^"),
    "payload_after": ("other payload, learned", NEW, "^"),
    "before": ("validation, old", OLD, "s"),
    "after": ("validation, learned", NEW, "D"),
}
STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
}
PANEL = (3.4, 1.7), (0.19, 0.25, 0.77, 0.68)  # inches, and the axes' place
WIDE = (10.6, 3.2), (0.075, 0.14, 0.915, 0.75)
PAIR = (3.4, 2.9), (0.19, 0.58, 0.77, 0.39), (0.19, 0.15, 0.77, 0.39)  # one above the other
MAX_POINTS = 1500  # of one kind in the learning curve; a panel has a tenth
HUGE = 1e50  # the arithmetic of an axis overflows long before a float does


def _svg(size: tuple[float, float], *places: Any) -> Callable[..., Callable[..., bytes]]:
    """Turns a function that draws on axes into one that returns a picture."""

    def decorate(draw: Callable[..., None]) -> Callable[..., bytes]:
        @wraps(draw)
        def picture(*args: Any) -> bytes:
            figure, out = Figure(size), io.BytesIO()
            draw(*map(figure.add_axes, places), *args)
            figure.savefig(out, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
            return out.getvalue()

        return picture

    return decorate


def style() -> Any:
    """A context to draw in, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", STYLE])


@_svg(*PAIR)
def tracking(both: Axes, alone: Axes, before: Trace | None, after: Trace | None) -> None:
    """Both errors on one scale, and below them the new one on a scale of its own."""
    for axes, trace, colour in (both, before, OLD), (both, after, NEW), (alone, after, NEW):
        if trace:
            shown = _extremes(trace.error)
            axes.plot(trace.time[shown], 1000 * trace.error[shown], color=colour, lw=1.0)
            alone.set_xlabel(trace.unit)
    for axes in both, alone:
        axes.margins(x=0)
        axes.set_ylabel("mrad")
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.grid(axis="y")
    alone.set_xlim(both.get_xlim())
    both.tick_params(labelbottom=False)


@_svg(*PAIR)
def bode(upper: Axes, lower: Axes, data: dict[str, list[float]], band: Sequence[float]) -> None:
    """`data` has the fields of a Bode, and `band` the probe's lowest and highest frequency."""
    hertz, spread = np.array(data["frequency_hz"]), 2 * np.array(data["uncertainty"])
    parts = (
        (upper, "magnitude_db", "dB", 20 / np.log(10), 0, (-40, 40), [-30, 0, 30]),
        (lower, "phase_deg", "degrees", 180 / np.pi, -180, (-330, 10), [-270, -180, -90, 0]),
    )
    for axes, key, unit, scale, critical, limits, ticks in parts:
        line = np.array(data[key])
        axes.fill_between(hertz, line - scale * spread, line + scale * spread, color=TRIED, lw=0)
        axes.plot(hertz, line, color=NEW, lw=1.2)
        axes.axhline(critical, color=TRIP, lw=0.8)
        for outside in (hertz[0], band[0]), (band[1], hertz[-1]):
            axes.axvspan(*outside, color=GREY, alpha=0.12, lw=0)
        axes.set(xscale="log", xlim=hertz[[0, -1]], ylim=limits, yticks=ticks, ylabel=unit)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    upper.tick_params(labelbottom=False)
    lower.set_xlabel("Hz")


@_svg(*PANEL)
def path(axes: Axes, history: History, column: int, ids: Array, tried: Array, best: Array) -> None:
    """One parameter over the trials `ids`. `tried` and `best` have shape (trials, parameters)."""
    p = history.followed[column]
    shown = _thinned(np.arange(len(ids)), MAX_POINTS // 10)
    axes.plot(ids[shown], share(p, tried[shown, column]), "o", color=TRIED, ms=2.5, mew=0)
    axes.plot(ids[shown], share(p, best[shown, column]), color=NEW, lw=1.5)
    axes.plot(ids[0] - 1, share(p, p.number(p.start)), "s", color=OLD, ms=5)
    axes.plot(ids[-1], share(p, p.number(history.learned[p.name])), "D", color=NEW, ms=5)
    axes.set(ylim=(-0.08, 1.08), xlabel="trial")
    if p.choices:  # numbered from 1, as the caption lists them
        places = _thinned(range(len(p.choices)), 6)
        axes.set_yticks(share(p, places), [f"#{place + 1}" for place in places])
    else:
        axes.set_yticks([0, 1], [rounded(p.lower), rounded(p.upper)])
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.grid(axis="y", color=GREY, linestyle=":")


@_svg(*WIDE)
def learning_curve(axes: Axes, history: History) -> None:
    """The cost of each trial by its phase, and marks for the trials that have none."""
    completed = [trial for trial in history.with_ending("completed") if abs(trial.cost) < HUGE]
    for look in dict.fromkeys(PHASES.values()):
        if trials := [trial for trial in completed if PHASES.get(trial.phase) == look]:
            shown, (label, colour, marker) = _thinned(trials, MAX_POINTS), look
            ids, costs = [t.id for t in shown], [t.cost for t in shown]
            axes.plot(ids, costs, marker, color=colour, ms=5, mew=0, label=label)
    _trend(axes, [trial for trial in completed if trial.phase == "learn"])
    for ending, colour, marker in ("tripped", TRIP, "x"), ("invalid", GREY, "|"):
        if ids := [trial.id for trial in _thinned(history.with_ending(ending), MAX_POINTS)]:
            top = axes.get_xaxis_transform()  # they have no cost
            axes.plot(ids, [0.97] * len(ids), marker, color=colour, transform=top, label=ending)
    axes.set(xlim=(0, history.trials[-1].id + 1), xlabel="trial", ylabel=history.quantity)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    _scale(axes, np.array([trial.cost for trial in completed]))
    axes.grid(axis="y")
    if axes.lines:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=8, handletextpad=0.3)


def _trend(axes: Axes, trials: Sequence[TrialOutcome]) -> None:
    reach = max(2, len(trials) // 40)
    if len(trials) > 2 * reach:
        costs = np.array([trial.cost for trial in trials])
        at = _thinned(range(len(trials)), MAX_POINTS // 5)
        medians = [np.median(costs[max(k - reach, 0) : k + reach + 1]) for k in at]
        axes.plot([trials[k].id for k in at], medians, color=NEW, lw=1.5, label="running median")


def _scale(axes: Axes, costs: Array) -> None:
    """Logarithmic for positive costs of many sizes. Otherwise wild ones are left off the scale."""
    axes.margins(y=0.12)
    if not costs.size:
        axes.set_yticks([])
    elif costs.min() > 1 / HUGE and costs.max() > 10 * costs.min():
        axes.set_yscale("log")
        narrow = costs.max() < 1000 * costs.min()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda cost, _: f"{cost:g}"))
    else:
        low, high = np.percentile(costs, [10, 90])
        usual = costs[(costs >= low - 20 * (high - low)) & (costs <= high + 20 * (high - low))]
        if usual.size < costs.size and (room := 0.12 * np.ptp(usual)):
            axes.set_ylim(usual.min() - room, usual.max() + room)
            axes.set_ylabel(f"{axes.get_ylabel()} ({costs.size - usual.size} off the scale)")


def _extremes(values: Array) -> list[int]:
    """The places of the least and the greatest in each of a few hundred stretches, in order."""
    stretches = np.array_split(np.arange(len(values)), min(len(values), MAX_POINTS // 4))
    return sorted({k[pick(values[k])] for k in stretches for pick in (np.argmin, np.argmax)})


def _thinned(items: Any, most: int) -> list[Any]:
    """At most `most`, evenly spread, with the first and the last."""
    return [items[k] for k in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]
