"""Bayesian linear regression with automatic relevance determination (MacKay's evidence update)."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.correction.constants import CONSTANTS

ROUNDING = 1e-12  # of a matrix's largest entry; added to its diagonal, so that it has an inverse


def fit(terms: Array, target: Array, trust: Array, scales: Array, powers: Array) -> Array:
    """The most probable weights, shape (terms,).

    The prior variance of a weight is its scale squared, times a product of relevances that the
    weights share. The relevances and the noise are those that make the data most probable.

    Args:
        terms: Shape (terms, samples).
        target: Shape (samples,).
        trust: The relative precision of each sample, from 0 to 1.
        scales: The size that each weight is expected to have, shape (terms,).
        powers: The power of each relevance in each variance, shape (terms, relevances).
    """
    log_relevance = np.zeros(powers.shape[1])
    # Starting from much noise would settle on the fit that explains nothing.
    noise = 0.01 * np.average(target**2, weights=trust) + CONSTANTS.resolution**2
    precision = nominal = trust / CONSTANTS.correlation
    for _ in range(CONSTANTS.rounds):
        weighted = terms * np.sqrt(precision)
        gram, moment = weighted @ weighted.T, terms @ (precision * target)
        prior = scales * np.exp(powers @ log_relevance / 2)
        information = gram * np.outer(prior, prior / noise)
        ridge = 1 + ROUNDING * information.max()
        covariance = np.linalg.inv(information + ridge * np.eye(len(prior)))
        standard = covariance @ (prior * moment) / noise
        determined = np.maximum(1 - ridge * covariance.diagonal(), 0)
        weights = prior * standard
        misfit = (target - weights @ terms) ** 2
        freedom = max(precision.sum() - determined.sum(), precision.sum() / 5)
        noise = precision @ misfit / freedom + CONSTANTS.resolution**2
        # Half a weight of prior evidence holds an undetermined relevance where it is. The
        # step is halved, since each variance has several relevances that move together.
        ratio = (standard**2 @ powers + 0.5) / (determined @ powers + 0.5)
        log_relevance += np.clip(np.log(ratio), -3, 3) / 2
        # Student's t weights, so that a bump in one trial is not learned.
        precision = nominal / (1 + trust * misfit / (CONSTANTS.outlier**2 * noise))
    return weights
