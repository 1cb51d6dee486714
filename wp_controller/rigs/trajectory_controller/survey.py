"""What a live arm and its controller look like, before anything is changed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wp_controller.files.urdf import JointLimits
from wp_controller.rigs.trajectory_controller import gains

UNLIMITED = JointLimits(-math.inf, math.inf, math.inf, math.inf, False, False)


@dataclass(frozen=True)
class Survey:
    controller: str  # its fully qualified node name
    parameters: dict[str, Any]  # all of the controller's, and any others that are to be tuned
    urdf: dict[str, JointLimits] | None
    pose: dict[str, float]  # rad, of the joints that joint states cover
    efforts: dict[str, float]  # N m; empty if they are not reported
    rate: float  # Hz, of complete joint states, on their own clock
    fault: str  # why joint states cannot be used, if they cannot
    noiseless: bool  # nothing in the joint states but their stamps ever changed
    speed: float  # rad/s, of the fastest joint
    rival: bool  # another tuner has the controller
    unfinished: Path | None  # a run that left its gains behind

    @property
    def joints(self) -> list[str]:
        return list(self.parameters.get("joints") or [])

    @property
    def interface(self) -> str | None:
        """`effort` or `velocity`, or None if the controller ignores its gains."""
        interfaces = self.parameters.get("command_interfaces")
        if interfaces == ["velocity"] and not self.parameters.get("open_loop_control"):
            return "velocity"
        return "effort" if interfaces == ["effort"] else None

    @property
    def humble(self) -> bool:
        """Humble's integrator stores the error; later ones, with `i_clamp_max`, store torque."""
        return gains.gain(self.joints[0], "i_clamp_max") not in self.parameters

    @property
    def gains(self) -> gains.Values:
        """The controller's gains and its finite clamps."""
        found = {
            name: self.parameters.get(name) for name in gains.named(self.joints, gains.WATCHED)
        }
        return {k: v for k, v in found.items() if isinstance(v, float) and math.isfinite(v)}

    def limits(self, joint: str) -> JointLimits:
        return (self.urdf or {}).get(joint, UNLIMITED)

    def continuous(self, joints: Sequence[str]) -> list[bool]:
        return [self.limits(joint).continuous for joint in joints]

    def tolerance(self, joint: str) -> float:
        """The tracking error at which the controller abandons a motion."""
        return max(self.parameters.get(f"constraints.{joint}.trajectory") or 0, 0) or math.inf
