"""The cost of settling slowly after a stop of the reference."""

from __future__ import annotations

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.cost import CostContext
from wp_controller.motion.figures import SETTLING_BAND, settling_time
from wp_controller.motion.limits import per_joint

UNIT = 0.1  # s of settling time that cost 1


def cost(recording: Recording, context: CostContext) -> Array:
    """The longest settling time, shape (joints,)."""
    band = per_joint(context.settings.settling_band, context.joints, SETTLING_BAND)
    return settling_time(recording, band) / UNIT
