"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from wp_controller.core.parameters import Parameter
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Trial
from wp_controller.learners.correction import Correction
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.mass_matrices import MassMatrices
from wp_controller.learners.frequency_response.measure import design_probe, measure
from wp_controller.learners.frequency_response.measurement import Measurement
from wp_controller.learners.frequency_response.probe import probe_knots
from wp_controller.tuning.tuner import Tuner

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
