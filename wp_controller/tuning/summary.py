"""A result in words."""

from __future__ import annotations

from wp_controller.tuning.journal import Record

MAX_ROWS = 60


def rounded(value: float) -> str:
    """To four digits, and without an exponent up to a million."""
    return f"{float(f'{value:.4g}'):g}"


def verdict_sentence(result: Record) -> str:
    trials = f"{result['trials']} trials, {result['tripped']} of which tripped a limit"
    if not result["improved"]:
        return f"The starting values stay after {trials}: {result['reason']}."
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
    phases = ", ".join(f"{phase} {count}" for phase, count in result["trials_by_phase"].items())
    return "\n".join([*lines, "", f"Trials: {phases}.", verdict_sentence(result)])


def _cell(value: float | None) -> str:
    return f"{'-':>10}" if value is None else f"{rounded(value):>10}"
