"""A goal's tolerances, which are meant for its path and not for the corrected command.

The controller gets them widened by the offset, and the node judges positions against the path.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.serving.controller import Controller
from wp_controller.serving.planner import Plan

ERASE = -1.0  # removes the controller's own tolerance, which 0 keeps

ByJoint = Mapping[str, Sequence[float]]  # position, velocity and acceleration


@dataclass(frozen=True)
class Tolerances:
    """How far the arm may be from a goal's path, and from its end.

    The arrays have shape (3, joints), in rad, rad/s and rad/s². Only positive values are limits.
    """

    path: Array
    goal: Array
    goal_time: float  # s

    @classmethod
    def of(
        cls, path: ByJoint, goal: ByJoint, goal_time: float, controller: Controller
    ) -> Tolerances | None:
        """None if the controller would ignore them, for an unknown joint or a negative value."""
        joints = controller.joints
        tables = np.array([[each.get(j, (0.0,) * 3) for j in joints] for each in (path, goal)])
        values = np.r_[tables.ravel(), goal_time]
        if {*path, *goal} - {*joints} or ((values < 0) & (values != ERASE)).any():
            return None
        goal_time = goal_time or controller.parameters.get("constraints.goal_time") or 0.0
        return cls(tables[0].T, tables[1].T, goal_time)

    def widened(self, plan: Plan) -> Tolerances:
        """Those that the command meets whenever the arm meets these."""
        offset = np.abs([plan.offset(plan.offset.x, order) for order in range(3)])
        path = self.path + (self.path > 0) * offset.max(axis=1)
        goal = self.goal.copy()
        goal[0] += (goal[0] > 0) * offset[0, -1]
        return Tolerances(path, goal, self.goal_time)


def exceeds(error: Array, tolerance: Array) -> bool:
    """Whether an error in rad, shape (joints,), is beyond a tolerance of shape (3, joints)."""
    return bool(((tolerance[0] > 0) & (np.abs(error) > tolerance[0])).any())
