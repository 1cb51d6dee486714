"""The cost of the largest tracking error."""

from __future__ import annotations

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.cost import CostContext
from wp_controller.motion.figures import peak_error

UNIT = 0.005  # rad of peak error that cost 1


def cost(recording: Recording, context: CostContext) -> Array:
    """The square of the largest error, shape (joints,)."""
    return (peak_error(recording) / UNIT) ** 2
