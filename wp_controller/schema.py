"""How a setting is declared: once, with its meaning, unit and range."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Rule:
    meaning: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    positive: bool = False  # 0 is not allowed either
    choices: tuple[str, ...] = ()


def setting(default: Any, meaning: str, unit: str = "", **limits: Any) -> Any:
    """A field of a frozen settings dataclass. `limits` are the other fields of Rule."""
    metadata = {"rule": Rule(meaning, unit, **limits)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)
