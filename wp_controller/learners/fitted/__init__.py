"""The models and searches of `fitted_perturbation`."""
