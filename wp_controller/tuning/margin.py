"""Keeps a result away from the edge of instability."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from wp_controller.core.parameters import Parameter
from wp_controller.tuning.session import Session

TRIES = 3


def with_headroom(
    parameters: Sequence[Parameter], gains: Collection[str], margin: float
) -> list[Parameter]:
    """Lower the learner's upper bounds, so that the margin trial is within the real ones."""
    return [
        replace(p, upper=max(p.start, p.upper / margin)) if p.name in gains else p
        for p in parameters
    ]


def keep_margin(
    session: Session,
    parameters: Sequence[Parameter],
    gains: Collection[str],
    values: dict[str, float],
) -> dict[str, float] | None:
    """`values`, or lower ones, whose `gains` ran the path `margin` times larger without a trip."""
    margin = session.rig.margin
    scaled = [p for p in parameters if p.name in gains]
    # A group that has tripped is known to be near its edge. Do not spend a trip on seeing that.
    values = values | {p.name: values[p.name] / margin for p in scaled if p.group in session.blamed}
    for attempt in range(TRIES):
        values = values | {p.name: _tidy(values[p.name], p) for p in scaled}
        if attempt == len(session.measured["margin"]):
            if not session.left:
                break
            larger = {p.name: min(values[p.name] * margin, p.upper) for p in scaled}
            session.measure("margin", values | larger)
        record = session.measured["margin"][attempt]
        if record["ending"] == "completed":
            return values
        if record["ending"] == "tripped":
            # Joints shake each other, so the second failure lowers them all.
            blamed = [p for p in scaled if p.group == record["blamed"] and attempt == 0] or scaled
            values = values | {p.name: values[p.name] / margin for p in blamed}
    return None


def _tidy(value: float, parameter: Parameter) -> float:
    """Four digits, for a file that people read."""
    return min(max(float(f"{value:.4g}"), parameter.lower), parameter.upper)
