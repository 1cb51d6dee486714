"""What costs have been like lately: enough to clip an outlier, and to put a price on a trip."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from wp_controller.core.snapshot import fields

WINDOW = 16  # costs: enough for a median and a spread that one outlier cannot move
TRIP = 3.0  # a trip counts as a cost this many spreads above the median


class RecentCosts:
    """The spread is the distance from the median within which three quarters of them lie."""

    SAVED = fields("costs")

    def __init__(self, clip: float) -> None:
        self._clip = clip
        self.costs: list[float] = []

    def admit(self, costs: Sequence[float]) -> list[float] | None:
        """The costs, clipped. None until there are three, which it takes to tell an outlier."""
        self.costs = [*self.costs[-WINDOW:], *costs]
        if not self._clip:
            return list(costs)
        if len(self.costs) < 3:
            return None
        median, reach = self.median(), self._clip * self._spread()
        return [min(max(cost, median - reach), median + reach) for cost in costs]

    def of_a_trip(self) -> float | None:
        """A clearly bad cost. None while there is too little to compare with."""
        return self.median() + TRIP * self._spread() if len(self.costs) >= 3 else None

    def median(self) -> float:
        return statistics.median(self.costs)

    def _spread(self) -> float:
        median = self.median()
        distances = sorted(abs(cost - median) for cost in self.costs)
        return distances[3 * len(distances) // 4 - 1] or abs(median) or 1.0
