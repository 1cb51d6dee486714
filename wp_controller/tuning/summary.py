"""A result in words."""

from __future__ import annotations

from wp_controller.core.parameters import Value
from wp_controller.tuning.journal import Record

MAX_ROWS = 60  # parameters in the table, which is about a screen
MARGINS = {  # key: title, format, unit
    "gain_db": ("gain margin", ".1f", " dB"),
    "phase_deg": ("phase margin", ".0f", "°"),
    "bandwidth_hz": ("bandwidth", ".1f", " Hz"),
    "resonance_hz": ("resonance", ".0f", " Hz"),
}
FIGURES = {
    "rms": "RMS, mrad",
    "peak": "peak, mrad",
    "settling": "settling, ms",
    "rms_without_delay": "RMS without the pure delay, mrad",
}


def rounded(value: Value, digits: int = 4) -> str:
    """A float to so many digits, without an exponent up to a million. Others are in full."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | str):
        return str(value)
    return f"{float(f'{value:.{digits}g}'):g}"


def verdict_sentence(result: Record) -> str:
    """The outcome of a run in one sentence."""
    trials = f"{result['trials']} trials, {result['tripped']} of which tripped a limit"
    if result.get("measured"):
        return f"{margin_sentence(result) or 'No joint answered the probe.'} That took {trials}."
    if not result["improved"]:
        kept = "No correction is kept" if "correction" in result else "The starting values stay"
        return f"{kept} after {trials}: {result['reason']}."
    if rows := result.get("motions"):
        own = [row for row in rows if row["payload"] == rows[0]["payload"]]
        old, new = min(((r["before"]["rms"], r["after"]["rms"]) for r in own), key=_gain)
        if old > 1.05 * new:  # a smaller change may be noise, beside a cost of another kind
            lead = "On motion that was not learned from, the" if "correction" in result else "The"
            return (
                f"{lead} RMS error fell from {1000 * old:.3g} to {1000 * new:.3g} mrad "
                f"({_gain((old, new)):.3g} times lower) in {trials}."
            )
    before, after = result["cost_before"], result["cost_after"]
    if before is None:
        return f"The learned values run where the starting ones trip, after {trials}."
    factor = f" ({before / after:.3g} times lower)" if after > 0 else ""
    return f"The cost fell from {rounded(before)} to {rounded(after)}{factor} in {trials}."


def margin_sentence(result: Record) -> str:
    """The least margins of any joint, if they were measured."""
    if not (joints := result.get("margins", {}).values()):
        return ""
    gain, phase = (min(joint[key] for joint in joints) for key in ("gain_db", "phase_deg"))
    which = "new" if result["improved"] else "present"
    short = "" if result["margins_kept"] else " That is less than the settings ask for."
    if short and result["cost_after"]:
        short += " The gains under `learned` in result.json keep the margins."
    return (
        f"The {which} gains have {gain:.1f} dB of gain margin and {phase:.0f}° of phase margin, "
        f"in poses {result['margins_hold']}.{short}"
    )


def summary(result: Record) -> str:
    """The before-and-after table, where the trials went, and the verdict."""
    rows = [(name, result["start"][name], value) for name, value in result["values"].items()]
    shown = [*rows[:MAX_ROWS], ("cost", result["cost_before"], result["cost_after"])]
    width = max(len(name) for name, _, _ in shown)
    lines = [f"{'':{width}}  {'before':>10}  {'after':>10}"]
    lines += [f"{name:{width}}  {_cell(old)}  {_cell(new)}" for name, old, new in shown]
    if len(rows) > MAX_ROWS:
        lines.insert(-1, f"... and {len(rows) - MAX_ROWS} more in result.json")
    if result.get("measured") or not rows:
        lines = []
    for table in filter(None, [error_table(result), margin_table(result)]):
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        cells = ((cell.ljust(w) for cell, w in zip(row, widths, strict=True)) for row in table)
        lines += [""] * bool(lines) + ["  ".join(row).rstrip() for row in cells]
    phases = ", ".join(f"{phase} {count}" for phase, count in result["trials_by_phase"].items())
    margins = "" if result.get("measured") else margin_sentence(result)
    names = ", ".join(result.get("no_effect", []))
    idle = names and f"These showed no effect on the cost, and were not tuned: {names}."
    names = ", ".join(result.get("at_bound", []))
    bounded = names and f"These ended at a bound, so a wider range may do better: {names}."
    closing = filter(None, [f"Trials: {phases}.", idle, bounded, verdict_sentence(result), margins])
    return "\n".join([*lines, "", *closing])


def error_table(result: Record) -> list[list[str]]:
    """A head, and for each motion and payload its errors before and after. Empty without any."""
    rows = []
    for row in result.get("motions", []):
        stages = [row[stage] for stage in ("before", "after", "refined") if row[stage]]
        name = ", ".join(filter(None, [row["motion"], row["payload"]]))
        rows.append([name, *(" → ".join(_figure(s, k) for s in stages) for k in FIGURES)])
    return rows and [["error", *FIGURES.values()], *rows]


def margin_table(result: Record) -> list[list[str]]:
    """A head, and a row for each joint whose margins were measured. Empty without any."""
    rows = [
        [
            joint,
            *(
                "–" if own[k] is None else f"{own[k]:{form}}{unit}"
                for k, (_, form, unit) in MARGINS.items()
            ),
        ]
        for joint, own in result.get("margins", {}).items()
    ]
    return rows and [["joint", *(title for title, _, _ in MARGINS.values())], *rows]


def _figure(figures: Record, key: str) -> str:
    unsettled = key == "settling" and figures["settled"] < 1
    return f"{'over ' * unsettled}{rounded(1000 * figures[key], 3)}"


def _gain(errors: tuple[float, float]) -> float:
    return errors[0] / max(errors[1], 1e-12)


def _cell(value: Value | None) -> str:
    return f"{'-':>10}" if value is None else f"{rounded(value):>10}"
