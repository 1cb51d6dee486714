"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from wp_controller.core.parameters import Parameter
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Trial
from wp_controller.learners.correction import Correction
from wp_controller.tuning.tuner import Tuner

__all__ = ["Correction", "Parameter", "Recording", "Trial", "Tuner"]
