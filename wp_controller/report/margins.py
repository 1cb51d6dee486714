"""The report's section on stability: each joint's margins, and the Bode plot behind them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from wp_controller.motion.limits import per_joint
from wp_controller.report import plots
from wp_controller.report.history import MAX_PANELS, History
from wp_controller.report.markup import Html, figure, table, tag
from wp_controller.spelling import listing
from wp_controller.tuning.recordings import load_signals
from wp_controller.tuning.summary import margin_sentence, margin_table


def margin_figures(history: History) -> Iterator[Html]:
    """The table, for the top of the page."""
    if not (history.result and history.response and (rows := margin_table(history.result))):
        return
    shares = _effort_shares(history)
    rows = [[*rows[0], "effort used"], *([*row, shares.get(row[0], "–")] for row in rows[1:])]
    yield tag("h2", "Stability")
    yield table(rows[0], rows[1:], "numbers")
    unmeasured = history.response["unmeasured"]
    yield tag(
        "p",
        margin_sentence(history.result),
        " The gain margin is how far all joints' gains can rise together before this one "
        "oscillates. The effort is the peak in a trial, as a share of limits.effort.",
        " The URDF has no inertias, so other poses may have less."
        * (not history.response["other_poses"]),
        f" No margin was measured for {listing(unmeasured)}, which did not answer the probe."
        * bool(unmeasured),
    )


def bode_plots(history: History) -> Iterator[Html]:
    """One for each joint that was measured."""
    if not (history.response and (joints := history.response["joints"])):
        return
    low, high = band = history.response["band_hz"]
    yield tag("h2", "Open-loop response")
    yield tag(
        "p",
        "Each joint's loop in the measured motion, with the other loops closed. The blue band "
        f"reaches two standard deviations to each side. The probe covered {low:g} to "
        f"{high:.3g} Hz, and in the grey parts the line comes from a fitted model.",
    )
    panels = []
    for joint, own in list(joints.items())[:MAX_PANELS]:
        here = f" {own['gain_db_in_motion']:.1f} dB and {own['phase_deg_in_motion']:.0f}° here"
        picture = plots.bode(own["bode"], band)
        panels.append(figure(picture, f"Bode plot of {joint}", tag("b", joint), here))
    yield tag("div", *panels, kind="grid")


def _effort_shares(history: History) -> dict[str, str]:
    """Under the gains that the result hands over."""
    assert history.result
    kept = "after" if history.result["improved"] else "before"
    path = history.recording(kept) or history.recording("margin")
    if not path:
        return {}
    effort = "command" if history.result["interface"] == "effort" else "effort"
    _, joints, signals = load_signals(path, [effort])
    limits = per_joint(history.settings["limits.effort"], len(joints))
    if effort not in signals or np.isinf(limits).all():
        return {}
    shares = np.abs(signals[effort]).max(axis=0) / limits
    return {joint: f"{share:.0%}" for joint, share in zip(joints, shares, strict=True)}
