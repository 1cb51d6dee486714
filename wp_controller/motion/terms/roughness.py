"""The cost of shaking, which is what is left of a signal between about 10 and 40 Hz."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.cost import CostContext
from wp_controller.motion.limits import band_passed, per_joint

UNIT = 0.03  # an RMS of this share of the limit on shaking costs 1


def cost(recording: Recording, context: CostContext) -> Array:
    """The square of the shaking, shape (ticks, joints).

    The signal is the command if that is an effort with a limit, and otherwise the velocity error.
    """
    limits, joints = context.limits, context.joints
    shake_limit = per_joint(limits.shake, joints)  # rad/s
    chatter_limit = per_joint(limits.chatter, joints) * per_joint(limits.effort, joints)  # N m
    shares = np.where(
        context.effort_commands & np.isfinite(chatter_limit),
        recording.command / chatter_limit,
        (recording.reference_velocity - recording.velocity) / shake_limit,
    )
    period = float(np.median(np.diff(recording.time))) if len(shares) > 1 else 1.0
    return (band_passed(shares - shares[0], period) / UNIT) ** 2
