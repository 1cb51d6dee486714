"""A goal of the FollowJointTrajectory action: its tolerances, and its fate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

ERASE = -1.0  # as a goal's tolerance, removes the controller's own


class Status(IntEnum):
    """A goal's state, numbered as in action_msgs/GoalStatus."""

    EXECUTING = 2
    SUCCEEDED = 4
    CANCELED = 5
    ABORTED = 6


class ErrorCode(IntEnum):
    """Why a goal ended, numbered as in the action's result."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


@dataclass(eq=False)
class Goal:
    """An accepted goal. The controller fills in its fate in the cycle in which it ends."""

    status: Status = Status.EXECUTING
    error_code: ErrorCode = ErrorCode.SUCCESSFUL
    error_string: str = ""

    @property
    def done(self) -> bool:
        """Whether it has succeeded, or has been cancelled or aborted."""
        return self.status != Status.EXECUTING


class Tolerance(NamedTuple):
    """One joint's tolerance in a goal. 0 keeps the controller's own, and -1 removes that."""

    position: float = 0.0  # rad
    velocity: float = 0.0  # rad/s
    acceleration: float = 0.0  # rad/s^2, never exceeded without an acceleration interface


@dataclass(frozen=True)
class GoalTolerances:
    """What a goal asks for: along the path and at its end, by joint, and in time."""

    path: Mapping[str, Tolerance] = field(default_factory=dict)
    goal: Mapping[str, Tolerance] = field(default_factory=dict)
    goal_time: float = 0.0  # s


@dataclass(frozen=True)
class Constraints:
    """The tolerances in effect, of which 0 is not checked. Arrays have the shape (2, joints)."""

    joints: Sequence[str]
    path: np.ndarray  # rad, rad/s
    goal: np.ndarray  # rad, rad/s
    goal_time: float  # s

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> Constraints:
        """The controller's own tolerances, from its `constraints.*` parameters."""
        joints = parameters["joints"]
        path, goal = np.zeros((2, 2, len(joints)))
        path[0] = [parameters[f"constraints.{joint}.trajectory"] for joint in joints]
        goal[0] = [parameters[f"constraints.{joint}.goal"] for joint in joints]
        goal[1] = parameters["constraints.stopped_velocity_tolerance"]
        return cls(joints, path, goal, parameters["constraints.goal_time"])

    def overridden(self, asked: GoalTolerances) -> Constraints:
        """Raises ValueError for an unknown joint, or a negative tolerance other than -1."""
        path, goal = self.path.copy(), self.goal.copy()
        for table, tolerances in ((path, asked.path), (goal, asked.goal)):
            for joint, tolerance in tolerances.items():
                if joint not in self.joints:
                    raise ValueError(f"there is no joint {joint!r}")
                column = table[:, self.joints.index(joint)]
                column[:] = list(map(_resolve, [*column, 0.0], tolerance))[:2]
        return Constraints(self.joints, path, goal, _resolve(self.goal_time, asked.goal_time))


def exceeds(error: np.ndarray, tolerance: np.ndarray) -> bool:
    """Whether any error is beyond a tolerance that is checked. Both have the shape (2, joints)."""
    return bool(((tolerance > 0) & (abs(error) > tolerance)).any())


def _resolve(default: float, asked: float) -> float:
    if asked == ERASE:
        return 0.0
    if asked < 0:
        raise ValueError(f"{asked} is not a tolerance")
    return asked if asked > 0 else default
