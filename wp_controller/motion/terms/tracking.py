"""The cost of the tracking error."""

from __future__ import annotations

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.cost import TRACKING_UNIT, CostContext


def cost(recording: Recording, context: CostContext) -> Array:
    """The square of the error, shape (ticks, joints)."""
    return (recording.error / TRACKING_UNIT) ** 2
