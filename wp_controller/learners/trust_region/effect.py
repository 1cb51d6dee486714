"""Which parameters have shown no effect on the cost."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess

SIGNIFICANT = 4.0  # the log of a likelihood ratio: odds of about 50 to 1
NEGLIGIBLE = 0.02  # share of the fall in cost that going back to the start may give up


def without_effect(model: GaussianProcess, best: Array, owners: Array, start: Array) -> Array:
    """A mask of the parameters that the model can do without, by backward elimination.

    Many weak effects can each be too small to prove and still add up. So the model must also
    expect to lose next to nothing when all of those parameters go back to their start.

    Args:
        best, start: Features, shape (features,).
        owners: The index of each feature's parameter.
    """
    idle = np.zeros(model.weights.size, bool)
    evidence = model.evidence(idle)
    lowest, first = model.predict(np.array([best, start]))[0]
    allowed = lowest + max(NEGLIGIBLE * (first - lowest), model.noise / 2)
    for k in np.argsort(model.weights):
        more = idle | (np.arange(idle.size) == k)
        if model.predict(np.where(more[owners], start, best)[None])[0][0] > allowed:
            continue
        if (rest := model.evidence(more)) > evidence - SIGNIFICANT:
            idle, evidence = more, rest
    return idle
