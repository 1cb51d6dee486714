"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from typing import TYPE_CHECKING

from wp_controller.core.parameters import Parameter
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Trial
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.mass_matrices import MassMatrices
from wp_controller.learners.frequency_response.measure import design_probe, measure
from wp_controller.learners.frequency_response.measurement import Measurement
from wp_controller.learners.frequency_response.probe import probe_knots
from wp_controller.tuning.tuner import Tuner

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction

__all__ = [
    "Correction",
    "MassMatrices",
    "Measurement",
    "Parameter",
    "PidLoop",
    "Recording",
    "Trial",
    "Tuner",
    "design_probe",
    "measure",
    "probe_knots",
]


def __getattr__(name: str) -> "type[Correction]":
    """Import Correction when it is asked for, as scipy would slow the start of every process."""
    if name != "Correction":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wp_controller.learners.correction import Correction

    return Correction
