"""A learned correction of the command, for arms that take only positions."""

from wp_controller.learners.correction.correction import Correction
from wp_controller.learners.correction.delay import PureDelay, pure_delay

__all__ = ["Correction", "PureDelay", "pure_delay"]
