"""Which parameters have shown no effect on the cost."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.trust_region.gaussian_process import GaussianProcess
from wp_controller.learners.trust_region.outliers import FEWEST

SIGNIFICANT = 5.0  # the log of a likelihood ratio: odds of about 150 to 1
NEGLIGIBLE = 0.01  # share of the fall in cost that going back to the start may give up
NOISES = 2.0  # or else standard deviations of one trial's cost
KNOWS_NOISE = 3  # trials for each parameter: with fewer, weak effects pass for noise


def without_effect(model: GaussianProcess, best: Array, start: Array, needed: Array) -> Array:
    """A mask of the parameters that the model can do without, by backward elimination.

    Many weak effects can each be too small to prove and still add up. So the model must also
    expect to lose next to nothing when all of those parameters go back to their start.

    Args:
        best, start: Features, shape (features,).
        needed: A mask of the parameters that are known to matter, shape (parameters,).
    """
    idle = np.zeros(model.weights.size, bool)
    if model.trials <= FEWEST:
        return idle
    evidence, _ = model.evidence(idle)
    lowest, first = model.predict(np.array([best, start]))[0]
    knows_noise = model.trials > KNOWS_NOISE * idle.size
    for k in np.argsort(model.weights):
        if needed[k]:
            continue
        more = idle | (np.arange(idle.size) == k)
        rest, noise = model.evidence(more)
        loss = model.predict(np.where(more[model.owners], start, best)[None])[0][0] - lowest
        slight = loss <= max(NEGLIGIBLE * (first - lowest), NOISES * noise * knows_noise)
        if slight and rest > evidence - SIGNIFICANT:
            idle, evidence = more, rest
    return idle
