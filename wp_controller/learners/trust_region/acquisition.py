"""The choice of the next trial."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess
from wp_controller.learners.trust_region.scale import Scale
from wp_controller.learners.trust_region.trips import is_safe

CURIOSITY = 1.5  # standard deviations of the model that count in a point's favour
# An evolution strategy needs no gradient, so it copes with integers and with forbidden regions.
ROUNDS = 10
CANDIDATES = 100
PARENTS = 5
NARROWING = 0.75  # per round: the last one resolves a thirteenth of the radius


def next_trial(
    model: GaussianProcess,
    scale: Scale,
    anchor: Array,
    radius: float,
    trials: tuple[Array, Array],
    rng: np.random.Generator,
) -> Array:
    """Minimise a lower confidence bound in a box around `anchor`, away from trips.

    Args:
        anchor: Coordinates, shape (parameters,), as is the result.
        radius: Half the box's side in reaches. It always holds the next integer, or any choice.
        trials: The features of those that completed and of those that tripped.
    """
    space, centre = scale.space, scale.u(anchor)
    step = scale.u(anchor + space.steps(anchor)) - centre
    radii = np.maximum(radius, step * np.where(scale.unordered, space.choices, 1))
    mean, best = np.zeros(centre.size), anchor
    for spread in NARROWING ** np.arange(ROUNDS):
        steps = np.clip(mean + spread * rng.normal(size=(CANDIDATES, mean.size)), -1, 1)
        x = np.vstack([best, scale.x(centre + radii * steps)])
        features = scale.features(x)
        cost, deviation = model.predict(features)
        near = np.all(scale.unordered | (abs(x - anchor) <= space.reach * (1 + 1e-12)), axis=1)
        bound = np.where(near & is_safe(features, *trials), cost - CURIOSITY * deviation, np.inf)
        parents = x[np.argsort(bound, kind="stable")[:PARENTS]]
        best, mean = parents[0], (scale.u(parents).mean(axis=0) - centre) / radii
    return best
