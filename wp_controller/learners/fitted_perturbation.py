"""Fitted perturbation: the trials that a baseline would average are fitted by a model instead."""

from __future__ import annotations

import numpy as np

from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput
from wp_controller.learners.cautious.credit_assignment import CreditAssignment
from wp_controller.learners.cautious.learner import CautiousLearner
from wp_controller.learners.cautious.search import Search
from wp_controller.learners.fitted.local_search import LocalSearch
from wp_controller.learners.fitted.newton_search import NewtonSearch

MOST_PARAMETERS = 500
SMALL_GROUP = 6  # parameters


class FittedPerturbation(CautiousLearner):
    """Fits a model of the cost to recent trials, and picks each perturbation by it."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        if space.start.size > MOST_PARAMETERS:
            raise BadInput(
                f"fitted_perturbation tunes at most {MOST_PARAMETERS} parameters, not "
                f"{space.start.size}: use weight_perturbation"
            )
        super().__init__(space, rng, _search)


def _search(space: Space, credit: CreditAssignment, rng: np.random.Generator) -> Search:
    """A few trials can map a small group's cost. A large one needs a model that assumes more."""
    search = LocalSearch if credit.sizes.max() <= SMALL_GROUP else NewtonSearch
    return search(space, credit, rng)
