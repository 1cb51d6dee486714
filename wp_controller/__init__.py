"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from typing import TYPE_CHECKING

from wp_controller.core.parameters import Parameter
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Trial
from wp_controller.tuning.tuner import Tuner

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction

__all__ = ["Correction", "Parameter", "Recording", "Trial", "Tuner"]


def __getattr__(name: str) -> "type[Correction]":
    """Import Correction when it is asked for, as scipy would slow the start of every process."""
    if name != "Correction":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wp_controller.learners.correction import Correction

    return Correction
