"""Measures the starting and the learned values again, and says whether the gain is real."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median
from typing import TYPE_CHECKING

from wp_controller.core.outliers import OUTLIER_RATIO
from wp_controller.core.trial import Trial
from wp_controller.tuning.session import VALIDATION, Session

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction

SIGNIFICANCE = 0.02  # low enough that, with the early stop, at most 1 run in 20 claims a false gain
FEWEST_ORDERS = 35  # rankings of four costs and three, which is what a lost reading leaves


@dataclass(frozen=True)
class Verdict:
    """Whether the learned values are better than the starting ones, and the reason in words."""

    improved: bool
    cost_before: float | None  # mean over the completed trials, if there are any
    cost_after: float | None
    reason: str


def pairs(trials: int) -> int:
    """How many pairs of trials a run keeps for validation: a sixth of its trials, within limits."""
    return min(max(trials // 12, 4), 10, trials // 3)


def validate(
    session: Session,
    old: dict[str, float],
    new: dict[str, float],
    correction: Correction | None = None,
) -> Verdict:
    """Interleave old and new as ABBA BAAB ..., which a slow drift favours on neither side."""
    wanted = pairs(session.settings.trials)
    while True:
        before, after = _costs(session, "before"), _costs(session, "after")
        done = min(len(before), len(after))
        clear = overwhelming(before, after) or overwhelming(after, before)
        if done >= wanted or math.inf in after or clear or not session.left:
            return judge(before, after)
        new_first = done.bit_count() % 2 == 1
        if len(after) < len(before) or (len(after) == len(before) and new_first):
            session.run("after", Trial(0, new, variant=VALIDATION, correction=correction))
        else:
            session.run("before", Trial(0, old, variant=VALIDATION))


def judge(before: list[float], after: list[float]) -> Verdict:
    """A one-sided rank test, which assumes nothing of the noise. A trip is a cost of +inf."""
    means = _mean(before), _mean(after)
    if math.inf in after:
        return Verdict(False, *means, "the learned values tripped a limit in validation")
    losses = sum(a >= b for a in after for b in before)
    orders = math.comb(len(before) + len(after), len(after))
    chance = _orders_within(losses, len(before), len(after)) / orders
    unbeaten = losses == 0 and orders >= FEWEST_ORDERS
    if chance <= SIGNIFICANCE or unbeaten or overwhelming(before, after):
        return Verdict(True, *means, "the gain stands clear of the noise")
    if overwhelming(after, before):
        return Verdict(False, *means, "the learned values cost more")
    if orders < FEWEST_ORDERS:
        return Verdict(False, *means, "too few trials were left to tell a gain from the noise")
    return Verdict(False, *means, "no gain stands clear of the noise")


def overwhelming(before: list[float], after: list[float]) -> bool:
    """Whether three pairs or more are so far apart that further ones would waste robot time."""
    if min(len(before), len(after)) < 3 or math.inf in before:
        return False
    sides = [(before, after)]
    if min(before + after) > 0:
        sides.append(([*map(math.log, before)], [*map(math.log, after)]))
    return any(min(b) - max(a) > 2 * (max(b) - min(b) + max(a) - min(a)) for b, a in sides)


def _costs(session: Session, phase: str) -> list[float]:
    valid = [r for r in session.measured[phase] if r["ending"] != "invalid"]
    costs = [r["cost"] if r["ending"] == "completed" else math.inf for r in valid]
    if len(costs) < 3 or min(costs) <= 0:
        return costs
    highest = OUTLIER_RATIO * median(costs)  # above it, the measurement has failed
    return [cost for cost in costs if cost == math.inf or cost <= highest]


def _mean(costs: list[float]) -> float | None:
    finite = [cost for cost in costs if cost < math.inf]
    return fmean(finite) if finite else None


@cache
def _orders_within(losses: int, m: int, n: int) -> int:
    """Of the ways to rank m old and n new costs, those in which new loses at most so often."""
    if losses < 0:
        return 0
    if m == 0 or n == 0:
        return 1
    return _orders_within(losses, m - 1, n) + _orders_within(losses - m, m, n - 1)
