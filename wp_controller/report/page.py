"""The report's sections, in order."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from wp_controller.core.parameters import Parameter, Value
from wp_controller.report import plots
from wp_controller.report.history import MAX_PANELS, History
from wp_controller.report.margins import bode_plots, margin_figures
from wp_controller.report.markup import Html, document, figure, table, tag
from wp_controller.spelling import listing
from wp_controller.tuning.summary import error_table, rounded, verdict_sentence

MAX_ROWS = 200


def page(history: History) -> str:
    """The whole report, as HTML."""
    sections = (
        *(_opening, _errors, margin_figures, _values, _tracking, bode_plots),
        *(_curve, _paths, _events, _settings),
    )
    with plots.style():
        body = [part for section in sections for part in section(history)]
    return document(f"{history.name}: wp_controller report", body)


def _opening(history: History) -> Iterator[Html]:
    tripped = len(history.with_ending("tripped"))
    trials = f"{len(history.trials)} trials, {tripped} of which tripped a limit"
    if history.result:
        yield tag("h1", verdict_sentence(history.result))
    elif not history.folder:
        yield tag("h1", f"{_best_trial(history)} {trials}.")
        yield tag("p", _mark("Nothing here is validated."), " One trial's luck can be noise.")
    elif history.stopped is not None:
        yield tag("h1", f"The run stopped after {trials}: {history.stopped.rstrip('.')}.")
    else:
        yield tag("h1", f"No verdict yet: the run has not ended, after {trials}.")
    if history.simulated:
        yield tag("p", _mark("This run was simulated."), " Its values are not for a real robot.")
    phases = Counter(trial.phase for trial in history.trials)
    facts = [
        history.name,
        *(history.settings.get(key) for key in ("controller", "rig", "method")),
        ", ".join(f"{phase} {count}" for phase, count in phases.items()),
        f"{timedelta(seconds=round(history.seconds))} in trials",
    ]
    yield tag("p", " · ".join(filter(None, facts)))


def _best_trial(history: History) -> str:
    if not (costs := [trial.cost for trial in history.with_ending("completed")]):
        return "No trial completed in"
    best = max(costs) if history.quantity == "score" else min(costs)
    return f"The first {history.quantity} was {rounded(costs[0])} and the best {rounded(best)}, in"


def _errors(history: History) -> Iterator[Html]:
    if not (rows := error_table(history.result or {})):
        return
    yield table(rows[0], rows[1:], "numbers")
    refined = any(trial.phase == "refine" for trial in history.trials)
    yield tag(
        "p",
        "Each cell gives the error over all moving joints at full speed, before and after. ",
        "A third figure is for the finer correction of a repeated motion. " * refined,
        "Settling lasts until every joint stays within cost.settling_band of a stop. ",
        "An arm that is only late follows the right path, and the last column leaves that out.",
    )


def _values(history: History) -> Iterator[Html]:
    result = history.result
    if not history.parameters or (result and result.get("measured")):
        return
    new = "New" if result and result["improved"] else "Learned, not kept"
    rows = []
    for p in history.parameters[:MAX_ROWS]:
        learned = history.learned.get(p.name)
        note = "fixed" if p.lower == p.upper else _mark(history.bound_reached(p))
        if result and p.name in result.get("no_effect", []):
            note = _mark("showed no effect, and was not tuned")
        old, now, change = _change(history.old[p.name], learned)
        rows.append([p.name, old, now, "" if p.choices else change, _bounds(p), note])
    if result:
        costs = _change(result["cost_before"], result["cost_after"])
        rows.append([tag("b", "Cost in validation"), *costs, "", ""])
    head = ["Parameter", "Old", new if result else "So far, not validated", "Change", "Bounds", ""]
    yield tag("h2", "Values")
    yield table(head, rows, "numbers")
    if (more := len(history.parameters) - MAX_ROWS) > 0:
        file = "result.json" if result else "journal.jsonl"
        yield tag("p", f"{more:,} more are in {file if history.folder else 'tuner.best()'}.")


def _tracking(history: History) -> Iterator[Html]:
    before, after = (history.errors(phase) for phase in ("before", "after"))
    if not (before or after):
        if history.settings.get("joints") and not history.response:
            yield tag("h2", "Tracking error")
            yield tag("p", "It is recorded in validation, and no such trial has completed.")
        return
    yield tag("h2", "Tracking error")
    old, new = tag("b", "old", kind="old"), tag("b", "learned", kind="new")
    yield tag(
        "p",
        *("The last completed validation trial with the ", old, " and with the ", new, " values. "),
        "The lower plot shows the learned ones again, on a scale of their own. ",
        "For a sliding joint, read mm for mrad.",
    )
    panels = []
    for joint in list(before | after)[:MAX_PANELS]:
        traces = before.get(joint), after.get(joint)
        rms = [f"{1000 * np.sqrt(np.mean(t.error**2)):.3g}" if t else "–" for t in traces]
        caption = tag("b", joint), f" RMS {rms[0]} → {rms[1]} mrad"
        panels.append(figure(plots.tracking(*traces), f"Tracking error of {joint}", *caption))
    yield tag("div", *panels, kind="grid")


def _curve(history: History) -> Iterator[Html]:
    if history.trials:
        yield tag("h2", "Learning curve")
        if len(history.trials) > plots.MAX_POINTS:
            yield tag("p", f"At most {plots.MAX_POINTS:,} trials of each kind are drawn.")
        yield figure(
            plots.learning_curve(history),
            f"The {history.quantity} of each trial, with trips marked",
        )


def _paths(history: History) -> Iterator[Html]:
    if not history.best:
        return
    yield tag("h2", "Parameters between their bounds")
    yield tag(
        "p",
        "From the square to the diamond, the line is the best estimate and the dots are values "
        "tried. Where both bounds are positive, the scale is logarithmic.",
    )
    if len(history.free) > MAX_PANELS:
        yield tag("p", f"These are the first {MAX_PANELS} of {len(history.free):,}.")
    if held := [p.name for p in history.free if history.bound_reached(p)]:
        advice = ". The best value may lie beyond it. Widen a bound only where that is safe."
        yield tag("p", _mark("Ended at a bound:"), " ", listing(held), advice)
    ids = np.array(history.learning_ids)
    tried, best = np.array(history.tried, float), np.array(history.best, float)
    panels = []
    for column, p in enumerate(history.followed):
        change = f" {rounded(p.start)} → {rounded(history.learned[p.name])} "
        note = f"of {_bounds(p)}" if p.choices else _mark(history.bound_reached(p))
        caption = tag("b", p.name), change, note
        picture = plots.path(history, column, ids, tried, best)
        panels.append(figure(picture, f"The path of {p.name}", *caption))
    yield tag("div", *panels, kind="grid")


def _events(history: History) -> Iterator[Html]:
    events = [
        (count, 0, f"{trial.id} ({trial.phase})", f"{trial.ending.capitalize()}: {trial.reason}")
        for count, trial in enumerate(history.trials, 1)
        if trial.ending != "completed"
    ]
    events += [(count, 1, "", what) for count, what in history.interruptions]
    if events:
        events.sort(key=lambda event: event[:2])
        yield tag("h2", "Trips and interruptions")
        if len(events) > MAX_ROWS:
            yield tag("p", f"These are the last {MAX_ROWS} of {len(events):,}.")
        yield table(["Trial", "What happened"], (event[2:] for event in events[-MAX_ROWS:]))


def _settings(history: History) -> Iterator[Html]:
    rows = [
        (name, json.dumps(value, ensure_ascii=False))
        for name, value in history.settings.items()
        if value not in (None, "", []) and not name.startswith("parameters.")
    ]
    yield tag("details", tag("summary", "Settings"), table(["Setting", "Value"], rows))


def _bounds(p: Parameter) -> str:
    if p.choices:
        return ", ".join(map(rounded, p.choices))
    return f"{rounded(p.lower)} to {rounded(p.upper)}"


def _change(old: Value, new: Value) -> list[str]:
    cells = ["–" if value is None else rounded(value) for value in (old, new)]
    if any(isinstance(value, str | None) for value in (old, new)):
        return [*cells, ""]
    return [*cells, f"×{new / old:.3g}" if min(old, new) > 0 else f"{new - old:+.3g}"]


def _mark(text: str) -> str:
    return text and tag("mark", text)
