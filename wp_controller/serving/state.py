"""What a trajectory controller reports of each control cycle."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.core.arrays import Array


@dataclass(frozen=True)
class ArmState:
    """One control cycle. Arrays follow the controller's joints."""

    stamp: int  # ns on the controller's clock
    time: float  # s since the start of the trajectory that it follows
    reference: Array  # (2, joints): rad and rad/s
    measured: Array  # (joints,), rad, in the same turn as the reference
    moving: bool  # whether the reference moves
    speed: float = 1.0  # the speed slider, from 0 to 1
