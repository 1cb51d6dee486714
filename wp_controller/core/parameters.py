"""The parameters to tune, and the coordinates in which a learner sees them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput


@dataclass(frozen=True)
class Parameter:
    """One number to tune, from `start`, within `lower` and `upper`. Equal bounds fix it.

    Parameters of one `group` (a joint, say) are judged by that group's cost. Those of one `kind`
    are expected to act alike; by default the kind is the part of the name after the last dot.
    """

    name: str
    start: float
    lower: float
    upper: float
    group: str | None = None
    kind: str | None = None

    def __post_init__(self) -> None:
        for key in ("start", "lower", "upper"):
            if not math.isfinite(getattr(self, key)):
                raise BadInput(f"{self.name}: {key} must be finite, not {getattr(self, key)}")
        if self.lower > self.upper:
            raise BadInput(f"{self.name}: lower ({self.lower}) is above upper ({self.upper})")
        if not self.lower <= self.start <= self.upper:
            raise BadInput(
                f"{self.name}: start ({self.start}) is outside {self.lower} to {self.upper}"
            )


class Space:
    """Maps a learner's coordinates to values and back.

    A parameter that cannot be negative is a gain, and is on a log scale: if it may be 0, the log
    is of the gain plus a small offset. For any other, one unit is half of its range.
    Fixed parameters have no coordinate.

    `reach` is each coordinate's longest safe jump: a factor of e, or a quarter of the range.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        if repeated := [n for n, k in Counter(p.name for p in parameters).items() if k > 1]:
            raise BadInput(f"parameter {repeated[0]} is named twice")
        self.parameters = [p for p in parameters if p.lower < p.upper]
        if not self.parameters:
            raise BadInput("there is nothing to tune: no parameter has lower below upper")
        self.names = [p.name for p in self.parameters]
        self.groups = [p.group or None for p in self.parameters]
        self.kinds = [p.kind or p.name.rpartition(".")[2] for p in self.parameters]
        self._starts = {p.name: float(p.start) for p in parameters}
        self._lower, self._upper = np.array([(p.lower, p.upper) for p in self.parameters], float).T
        self.gains = self._lower >= 0
        self._offset = np.array([_offset(p) for p in self.parameters])[self.gains]
        self._unit = self._upper / 2 - self._lower / 2
        self.start = self.coordinates(self._starts)
        self.lower, self.upper = self._encode(self._lower), self._encode(self._upper)
        self.reach = np.clip((self.upper - self.lower) / 4, 1e-15, 1.0)

    def values(self, x: Array) -> dict[str, float]:
        """The value of every parameter at `x`, always within its bounds."""
        inside = np.clip(x, self.lower, self.upper)
        values = np.where(self.gains, 0.0, inside) * self._unit
        values[self.gains] = np.exp(inside[self.gains]) - self._offset
        values = np.clip(values, self._lower, self._upper)
        values = np.where(x <= self.lower, self._lower, values)  # exactly, without rounding
        values = np.where(x >= self.upper, self._upper, values)
        moved = zip(self.names, values.tolist(), (x != self.start).tolist(), strict=True)
        return self._starts | {name: value for name, value, differs in moved if differs}

    def coordinates(self, values: Mapping[str, float]) -> Array:
        return self._encode(np.array([values[name] for name in self.names], float))

    def _encode(self, values: Array) -> Array:
        x = values / self._unit
        x[self.gains] = np.log(values[self.gains] + self._offset)
        return x


def _offset(p: Parameter) -> float:
    """The size below which a gain that may be 0 moves in equal steps, not by equal factors."""
    if p.lower > 0:
        return 0.0
    return min(max(p.start, p.upper / 1000), p.upper / 20) if p.start else p.upper / 20
