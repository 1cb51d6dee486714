"""Runs a measurement on real ROS 2 processes."""

import tempfile
from pathlib import Path

from lab import Lab


def in_lab(measure, *arguments):
    """Call `measure` with a new Lab, whose programs run as they do for a user."""
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.environment.clear()  # the tests have rclpy check each field, which is slow
        return measure(lab, *arguments)
