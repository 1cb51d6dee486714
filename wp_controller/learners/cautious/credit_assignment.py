"""Which costs judge which parameters."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.core.trial import WHOLE, Episode

LONE_IMBALANCE = 2.0  # the imbalance of a term that has no others


@dataclass(frozen=True)
class Reading:
    """A completed trial, with one row for each group."""

    terms: Array  # (groups, terms)
    strain: Array  # (groups,), the peak share of a limit; 0 where it was not told


def numbered(labels: Sequence[Hashable]) -> Indices:
    """Equal labels get equal numbers, from 0, in order of first appearance: shape (labels,)."""
    numbers = {label: k for k, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels])


class CreditAssignment:
    """A group is judged by its own terms, and by any that are about the whole plant.

    Parameters with no group, or whose group has no cost, are judged by the total.
    """

    def __init__(self, groups: Sequence[str | None]) -> None:
        self._names = list(dict.fromkeys(groups))
        self._keys = [name or WHOLE for name in self._names]  # in an Episode
        self.member = numbered(groups)  # each parameter's group
        self.sizes = np.bincount(self.member)

    def read(self, episode: Episode, columns: Sequence[str]) -> Reading:
        """`columns` are the names of the terms. One that was not told is 0."""
        told = episode.terms
        rows = {group: row for row, group in enumerate(told)}
        # A row for each group that was told, and one more for the total of all but WHOLE.
        table = np.zeros((len(told) + 1, len(columns)))
        for k, column in enumerate(columns):
            table[:-1, k] = [named.get(column, 0.0) for named in told.values()]
        whole = np.zeros(len(columns))
        if WHOLE in rows:
            row = rows.pop(WHOLE)
            whole, table[row] = table[row].copy(), 0.0
        table[-1] = table.cumsum(axis=0)[-1]
        worst = max(episode.strain.values(), default=0.0)
        return Reading(
            table[[rows.get(name, -1) for name in self._keys]] + whole,
            np.minimum([episode.strain.get(name, worst) for name in self._keys], 1.0),
        )

    def blame(self, group: str | None) -> Array:
        """Each group's part in a trip, from 0 to 1, shape (groups,). With None, all share it."""
        if group is None or group not in self._names:
            return np.full(len(self._names), len(self._names) ** -0.5)
        return np.array([name == group for name in self._names], float)


def imbalance(terms: Array) -> Array:
    """The log of each group's largest term over the sum of its others, shape (groups,).

    Terms trade off, so near an optimum they are of one size, and far from it they are not.

    Args:
        terms: Shape (groups, terms).
    """
    sizes = np.sort(np.abs(terms), axis=1)
    largest, others = sizes[:, -1], sizes[:, :-1].sum(axis=1)
    others = np.where(others > 1e-20 * largest, others, np.nan)
    return np.nan_to_num(np.log(np.clip(largest / others, 1, 1e4)), nan=LONE_IMBALANCE)
