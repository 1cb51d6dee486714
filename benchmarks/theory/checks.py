"""A measurement, and what theory says of it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wp_controller.core.arrays import Array

TOLERANCE = 4.0  # standard errors
BATCHES = 50


@dataclass(frozen=True)
class Check:
    """`=` holds within the tolerance, and `<` must be clear by as much. `≤` and `≥` are plain
    targets. `~` only reports a measurement beside its reference.
    """

    series: str
    at: float | str  # the setting that varies within the series
    measured: float
    error: float  # standard error
    relation: Literal["=", "<", "≤", "≥", "~"]
    predicted: float

    @property
    def errors_off(self) -> float:
        rounding = 1e-4 * abs(self.predicted)  # some measurements have no variance at all
        return (self.measured - self.predicted) / (max(self.error, rounding) or math.nan)

    @property
    def holds(self) -> bool:
        return {
            "=": abs(self.errors_off) <= TOLERANCE,
            "<": self.errors_off < -TOLERANCE,
            "≤": self.measured <= self.predicted,
            "≥": self.measured >= self.predicted,
            "~": True,
        }[self.relation]

    def __str__(self) -> str:
        verdict = "reported" if self.relation == "~" else "ok" if self.holds else "FAILED"
        off = f"{self.errors_off:+.1f} se" if self.relation in "=<~" and self.error else ""
        return (
            f"{self.series:44} {self.at!s:28} {self.measured:10.4g} ± {self.error:<8.2g}"
            f" {self.relation} {self.predicted:<10.4g} {off:>9}  {verdict}"
        )


def mean(samples: Array) -> tuple[float, float]:
    """The mean and its standard error, by batches, as neighbouring samples may be correlated."""
    batches = [part.mean() for part in np.array_split(samples, min(BATCHES, len(samples)))]
    return float(samples.mean()), float(np.std(batches, ddof=1) / math.sqrt(len(batches)))


def quotient(above: tuple[float, float], below: tuple[float, float]) -> tuple[float, float]:
    """Of two independent measurements, with its standard error."""
    value = above[0] / below[0]
    return value, abs(value) * math.hypot(above[1] / above[0], below[1] / below[0])
