"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from wp_controller.space import Parameter
from wp_controller.trial import Trial
from wp_controller.tuner import Tuner

__all__ = ["Parameter", "Trial", "Tuner"]
