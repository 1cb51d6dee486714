"""A result in words."""

from __future__ import annotations

from wp_controller.tuning.journal import Record

MAX_ROWS = 60
FIGURES = {"rms": "RMS", "peak": "peak", "rms_without_delay": "RMS without the pure delay"}


def rounded(value: float) -> str:
    """To four digits, and without an exponent up to a million."""
    return f"{float(f'{value:.4g}'):g}"


def verdict_sentence(result: Record) -> str:
    trials = f"{result['trials']} trials, {result['tripped']} of which tripped a limit"
    if not result["improved"]:
        kept = "No correction is kept" if "correction" in result else "The starting values stay"
        return f"{kept} after {trials}: {result['reason']}."
    if "correction" in result and (rows := result.get("motions")):
        own = [row for row in rows if row["payload"] == rows[0]["payload"]]
        old, new = min(((r["before"]["rms"], r["after"]["rms"]) for r in own), key=_gain)
        return (
            f"On motion that was not learned from, the RMS error fell from {1000 * old:.3g} to "
            f"{1000 * new:.3g} mrad ({_gain((old, new)):.3g} times lower), in {trials}."
        )
    before, after = result["cost_before"], result["cost_after"]
    if before is None:
        return f"The learned values run where the starting ones trip, after {trials}."
    factor = f" ({before / after:.3g} times lower)" if after > 0 else ""
    return f"The cost fell from {rounded(before)} to {rounded(after)}{factor} in {trials}."


def summary(result: Record) -> str:
    """The before-and-after table, where the trials went, and the verdict."""
    rows = [(name, result["start"][name], value) for name, value in result["values"].items()]
    shown = [*rows[:MAX_ROWS], ("cost", result["cost_before"], result["cost_after"])]
    width = max(len(name) for name, _, _ in shown)
    lines = [f"{'':{width}}  {'before':>10}  {'after':>10}"]
    lines += [f"{name:{width}}  {_cell(old)}  {_cell(new)}" for name, old, new in shown]
    if len(rows) > MAX_ROWS:
        lines.insert(-1, f"... and {len(rows) - MAX_ROWS} more in result.json")
    if table := error_table(result):
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        cells = ((cell.ljust(w) for cell, w in zip(row, widths, strict=True)) for row in table)
        lines += ["", *("  ".join(row).rstrip() for row in cells)]
    phases = ", ".join(f"{phase} {count}" for phase, count in result["trials_by_phase"].items())
    return "\n".join([*lines, "", f"Trials: {phases}.", verdict_sentence(result)])


def error_table(result: Record) -> list[list[str]]:
    """A head, and for each motion and payload its errors before and after. Empty without any."""
    rows = []
    for row in result.get("motions", []):
        stages = [row[stage] for stage in ("before", "after", "refined") if row[stage]]
        name = ", ".join(filter(None, [row["motion"], row["payload"]]))
        rows.append([name, *(" → ".join(f"{1000 * s[k]:.3g}" for s in stages) for k in FIGURES)])
    return rows and [["error in mrad", *FIGURES.values()], *rows]


def _gain(errors: tuple[float, float]) -> float:
    return errors[0] / max(errors[1], 1e-12)


def _cell(value: float | None) -> str:
    return f"{'-':>10}" if value is None else f"{rounded(value):>10}"
