"""The cost of going past a stop of the reference."""

from __future__ import annotations

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.cost import CostContext
from wp_controller.motion.figures import overshoot

UNIT = 0.002  # rad of overshoot that cost 1


def cost(recording: Recording, context: CostContext) -> Array:
    """The square of the largest overshoot, shape (joints,)."""
    return (overshoot(recording) / UNIT) ** 2
