"""Uses a learned correction: between a planner and its controller, or on a file."""
