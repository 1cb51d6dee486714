"""The choice of the next trial."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess
from wp_controller.learners.trust_region.scale import Scale
from wp_controller.learners.trust_region.trips import TripModel

EXPLORATION = 1.25  # standard deviations of the model that count in a point's favour
# An evolution strategy needs no gradient, so it copes with integers and with forbidden regions.
ROUNDS = 10
CANDIDATES = 100
PARENTS = 5
NARROWING = 0.75  # per round: the last one resolves a thirteenth of the radius


def next_trial(
    model: GaussianProcess,
    trips: TripModel,
    scale: Scale,
    anchor: Array,
    radii: Array,
    rng: np.random.Generator,
) -> Array:
    """Minimise a lower confidence bound in a box around `anchor`, away from trips.

    Args:
        anchor: Coordinates, shape (parameters,), as is the result.
        radii: Half the box's sides in reaches. It always holds the next integer, or any choice.
    """
    space, centre = scale.space, scale.u(anchor)
    step = scale.u(anchor + space.steps(anchor)) - centre
    radii = np.maximum(radii, step * np.where(scale.unordered, space.choices, 1))
    mean, best = np.zeros(centre.size), anchor
    for spread in NARROWING ** np.arange(ROUNDS):
        steps = np.clip(mean + spread * rng.normal(size=(CANDIDATES, mean.size)), -1, 1)
        x = np.vstack([best, scale.x(centre + radii * steps)])
        features = scale.features(x)
        cost, deviation = model.predict(features)
        near = np.all(scale.unordered | (abs(x - anchor) <= space.reach * (1 + 1e-12)), axis=1)
        bound = np.where(near & trips.is_safe(features), cost - EXPLORATION * deviation, np.inf)
        parents = x[np.argsort(bound, kind="stable")[:PARENTS]]
        best, mean = parents[0], (scale.u(parents).mean(axis=0) - centre) / radii
    return best
