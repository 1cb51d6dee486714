"""Reads a trial's cost from the last line that its command printed."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from wp_controller.core.trial import WHOLE, Episode, Terms, scored


def read_cost(line: str, groups: Collection[str]) -> Episode:
    """`line` is a number, `inf` for a trip, or a JSON object of named terms.

    An object that has a key for each of the parameters' `groups` gives each group its own cost,
    as a number or as an object of terms.
    """
    try:
        if not line.startswith("{"):
            return scored({WHOLE: {"cost": float(line)}})
        return scored(_terms(json.loads(line), groups))
    except (ValueError, OverflowError, RecursionError):
        said = f"last line, {line[:80]!r}, is not a cost" if line else "standard output is empty"
        return Episode("invalid", reason=f"the command's {said}")


def _terms(costs: dict[str, Any], groups: Collection[str]) -> Terms:
    if groups and costs.keys() >= set(groups):
        return {
            group: _flat(cost if isinstance(cost, dict) else {"cost": cost})
            for group, cost in costs.items()
        }
    return {WHOLE: _flat(costs)}


def _flat(costs: dict[str, Any]) -> dict[str, float]:
    """Numbers by dotted name. Strict JSON has no infinity, so the text "inf" counts as well."""
    terms: dict[str, float] = {}
    for name, cost in costs.items():
        if isinstance(cost, dict):
            terms |= {f"{name}.{inner}": value for inner, value in _flat(cost).items()}
        elif type(cost) in (int, float, str):
            terms[name] = float(cost)
        else:
            raise ValueError(f"{name} is not a number")
    if not terms:
        raise ValueError("there are no terms")
    return terms
