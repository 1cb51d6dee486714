"""The general method: Bayesian optimisation in a trust region."""
