"""What happens within a trial: reference motions, limits and the runner."""
