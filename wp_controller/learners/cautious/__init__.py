"""What `weight_perturbation` and `fitted_perturbation` share: credit, doubt and when to stop."""
