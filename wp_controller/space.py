"""The parameters to tune, and the coordinates in which a learner sees them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.errors import BadInput
from wp_controller.trial import Array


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

    A positive parameter is on a log scale. For any other, one unit is half of its range.
    Fixed parameters have no coordinate.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        if repeated := [n for n, k in Counter(p.name for p in parameters).items() if k > 1]:
            raise BadInput(f"parameter {repeated[0]} is named twice")
        self.parameters = [p for p in parameters if p.lower < p.upper]
        if not self.parameters:
            raise BadInput("there is nothing to tune: no parameter has lower below upper")
        self.names = [p.name for p in self.parameters]
        self.groups = [p.group for p in self.parameters]
        self.kinds = [p.kind or p.name.rpartition(".")[2] for p in self.parameters]
        self._starts = {p.name: float(p.start) for p in parameters}
        self._lower, self._upper = np.array([(p.lower, p.upper) for p in self.parameters], float).T
        self._log = self._lower > 0
        self._unit = (self._upper - self._lower) / 2
        self.start = self.coordinates(self._starts)
        self.lower, self.upper = self._encode(self._lower), self._encode(self._upper)

    def values(self, x: Array) -> dict[str, float]:
        """The value of every parameter at `x`, always within its bounds."""
        values = x * self._unit
        values[self._log] = np.exp(x[self._log])
        values = np.clip(values, self._lower, self._upper).tolist()
        moved = zip(self.names, values, (x != self.start).tolist(), strict=True)
        return self._starts | {name: value for name, value, differs in moved if differs}

    def coordinates(self, values: Mapping[str, float]) -> Array:
        return self._encode(np.array([values[name] for name in self.names], float))

    def _encode(self, values: Array) -> Array:
        x = values / self._unit
        x[self._log] = np.log(values[self._log])
        return x
