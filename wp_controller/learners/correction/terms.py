"""The terms of the inverse model: what the error of a position drive can depend on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, combinations_with_replacement, pairwise, permutations, product

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.signals import derivatives, recent_mean, smooth

POSITION, SPEED, ACCELERATION, JERK, DIRECTION = range(5)  # the first rows of a state

_RECENT = [CONSTANTS.weak * CONSTANTS.lag, CONSTANTS.weak * CONSTANTS.friction]
_PRESENT = [CONSTANTS.lag, CONSTANTS.inertia, CONSTANTS.jerk, CONSTANTS.friction]
OWN_SCALES = np.array(_PRESENT + _RECENT * len(CONSTANTS.memories))
STATE_ROWS = 1 + len(OWN_SCALES)


def state(positions: Array, period: float, lead: float) -> Array:
    """The state `lead` s after each tick, shape (STATE_ROWS, joints, ticks).

    Its rows are the position, three derivatives, the direction of motion, and the means of speed
    and direction over the recent past. All but the first are terms of the joint's own model.
    """
    rows = np.empty((STATE_ROWS, *positions.shape))
    rows[:DIRECTION] = derivatives(positions, period, lead)
    speed = rows[SPEED]
    rows[DIRECTION] = smooth(speed / np.sqrt(speed**2 + CONSTANTS.creep**2), period)
    means = product(CONSTANTS.memories, (SPEED, DIRECTION))
    for row, (memory, source) in enumerate(means, DIRECTION + 1):
        rows[row] = recent_mean(rows[source], memory / period)
    return rows


@dataclass(frozen=True)
class RigidBodyTerms:
    """The leading terms of a serial arm's gravity, inertia and Coriolis torques.

    Each is a product of up to three factors. A factor is a joint's speed, its acceleration, or
    the sine or the versine of its angle from a central pose.
    """

    factors: Indices  # (3, terms); rows of the table in `evaluate`
    static: int  # so many terms come first, and depend only on the pose
    scales: Array  # (terms,)
    powers: Array  # (terms, relevances)

    def evaluate(self, angle: Array, speed: Array, acceleration: Array) -> Array:
        """From three arrays of shape (joints, ticks) to one of (terms, ticks)."""
        one = np.ones_like(angle[:1])
        table = np.concatenate([np.sin(angle), 2 - 2 * np.cos(angle), speed, acceleration, one])
        terms = table[self.factors[0]]
        terms *= table[self.factors[1]]
        terms[: self.static] *= table[self.factors[2, : self.static]]
        return terms


def blocks(joints: int) -> list[tuple[slice, RigidBodyTerms]]:
    """Runs of neighbouring joints that are modelled together, each with its terms."""
    count = -(-joints // CONSTANTS.block)
    edges = [joints * k // count for k in range(count + 1)]
    return [(slice(a, b), rigid_body_terms(b - a)) for a, b in pairwise(edges)]


@cache
def rigid_body_terms(joints: int) -> RigidBodyTerms:
    """The terms for a block of `joints` joints."""
    sine, versine, speed, acceleration = (range(k * joints, (k + 1) * joints) for k in range(4))
    gravity: list[tuple[int, ...]] = [
        *(term for degree in (1, 2, 3) for term in combinations(sine, degree)),
        *((k,) for k in versine),
        *((sine[i], versine[k]) for i, k in permutations(range(joints), 2)),
    ]
    coupling = CONSTANTS.weak * CONSTANTS.inertia
    kinds: list[tuple[float, Iterable[tuple[int, ...]]]] = [
        (CONSTANTS.gravity, [()]),
        (CONSTANTS.gravity, gravity),
        (coupling, product(acceleration)),
        (coupling, product(acceleration, sine)),
        (coupling, combinations_with_replacement(speed, 2)),
        (CONSTANTS.weak * CONSTANTS.gravity, product(speed)),  # an integrator's lag behind gravity
    ]
    factors, scales, powers = [], [], []
    for of_kind, (scale, terms) in zip(np.eye(len(kinds)), kinds, strict=True):
        for term in terms:
            count = np.bincount(np.array(term, int), minlength=4 * joints).reshape(4, joints)
            degree = max(count[0].sum() + 2 * count[1].sum() - 1, 0)
            factors.append([*term, *[4 * joints] * (3 - len(term))])
            scales.append(scale * CONSTANTS.degree**degree)
            # A relevance for each kind, the degree, each joint's angle and each joint's motion.
            angles, motions = count[0] + count[1], np.sign(count[2] + count[3])
            powers.append([*of_kind, degree / 2, *angles, *motions])
    return RigidBodyTerms(
        np.transpose(factors), 1 + len(gravity), np.array(scales), np.array(powers, float)
    )
