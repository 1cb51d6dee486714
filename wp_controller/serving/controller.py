"""What serving has to know of how a trajectory controller is set up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array, whole_turns
from wp_controller.files import urdf
from wp_controller.rigs.trajectory_controller.survey import UNLIMITED, Survey
from wp_controller.serving.state import ArmState
from wp_controller.serving.trajectory import Request

AT_REST = float(np.finfo(np.float32).eps)  # rad/s, the most that counts as no velocity


@dataclass(frozen=True)
class Controller:
    """A controller's parameters, and its joints' limits. Arrays have shape (joints,)."""

    joints: Sequence[str]
    parameters: Mapping[str, Any]
    lower: Array  # rad
    upper: Array
    wraps: np.ndarray  # whether it takes a joint the short way round

    @classmethod
    def of(cls, survey: Survey) -> Controller:
        """From the live controller's parameters, and the URDF if there is one."""
        known = urdf.joint_limits(survey.urdf_text) if survey.urdf_text else {}
        limits = [known.get(joint, UNLIMITED) for joint in survey.joints]
        wraps = [limit.continuous for limit in limits]
        if survey.humble:
            flags = ("angle_wraparound", "normalize_error")
            given = survey.parameters.get
            wraps = [any(given(f"gains.{j}.{flag}") for flag in flags) for j in survey.joints]
        lower, upper = np.transpose([(limit.lower, limit.upper) for limit in limits])
        return cls(survey.joints, survey.parameters, lower, upper, np.array(wraps))

    def turns(self, angle: Array) -> Array:
        """The whole turns in `angle` (rad, shape (joints,)), for those joints that wrap."""
        return self.wraps * whole_turns(angle)

    def refusal(self, request: Request, state: ArmState) -> str:
        """Why the controller would refuse a well-formed request, if it would."""
        names, trajectory = request.joints, request.trajectory
        if unknown := [name for name in names if name not in self.joints]:
            return f"the controller has no joint {unknown[0]}"
        if len(names) < len(self.joints) and not self.parameters.get("allow_partial_joints_goal"):
            return "it leaves out some of the controller's joints"
        if (np.diff(trajectory.times) <= 0).any():
            return "its times do not increase"
        must_rest = not self.parameters.get("allow_nonzero_velocity_at_trajectory_end", True)
        if must_rest and ends_moving(request):
            return "its last velocity is not zero"
        if request.stamp and (request.stamp - state.stamp) / 1e9 + trajectory.end < 0:
            return "it ends in the past"
        return ""


def ends_moving(request: Request) -> bool:
    """Whether the last point has a velocity."""
    return bool(np.abs(request.trajectory.knots[1, -1]).max() > AT_REST)
