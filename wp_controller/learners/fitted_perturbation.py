"""Fitted perturbation. For now it learns as weight perturbation does."""

from wp_controller.learners.weight_perturbation import WeightPerturbation


class FittedPerturbation(WeightPerturbation):
    """The interface of the fitted method, without its model yet."""
