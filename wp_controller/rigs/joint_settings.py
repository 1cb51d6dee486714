"""The settings of the rigs that move joints along a path."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import Motion
from wp_controller.motion.settings import CostSettings, MotionSettings, PerJoint
from wp_controller.schema import setting
from wp_controller.spelling import listing
from wp_controller.tuning.settings import LOST_LINK, RunSettings


@dataclass(frozen=True)
class JointSettings(RunSettings, ABC):
    """Joints, the motion that they follow in a trial, and how it is scored."""

    joints: tuple[str, ...] = setting((), "The names of the joints, in the order of the commands")
    motion: MotionSettings = MotionSettings()
    cost: CostSettings = CostSettings()

    @abstractmethod
    def path(self) -> Motion:
        """The motion of a trial."""

    @abstractmethod
    def schedule(self) -> Iterator[str]:
        """What else the plant does in a run, and how long that takes, in lines for `check`."""

    def parts(self) -> Iterator[tuple[str, Motion]]:
        """The motions that `check` shows, each with a title."""
        yield "In straight lines from waypoint to waypoint", self.path()

    def check(self) -> None:
        self._check_joints()
        self._check_waypoints()
        self._check_path()

    def plan(self) -> Iterator[str]:
        yield f"A trial takes {self.path().duration:.3g} s."
        width = max(map(len, self.joints))
        for title, path in self.parts():
            yield f"{title}:"
            yield f"  {'':{width}}  {'start':>8}  {'lowest':>8}  {'highest':>8}  {'top speed':>9}"
            for joint, *places, speed in zip(self.joints, path.start, *path.extent(), strict=True):
                yield f"  {joint:{width}}  {'  '.join(f'{x:8.3f}' for x in places)}  {speed:9.3f}"
        yield from self.schedule()
        yield "Obstacles are not checked, nor is the robot against itself. Keep its stop in reach."
        yield LOST_LINK

    def _check_joints(self) -> None:
        """The joints are distinct, and each setting for every joint has the right length."""
        joints = self.joints
        if not joints or len(set(joints)) < len(joints):
            raise BadInput("joints: must name each joint once")
        values = schema.flatten(self)
        for name, declared in schema.declarations(type(self)).items():
            if "." not in name or name.startswith("policy.") or declared.hint != PerJoint:
                continue
            if len(values[name]) not in (0, 1, len(joints)):
                wanted = f"one number, or one for each of the {len(joints)} joints"
                raise BadInput(f"{name}: needs {wanted}, not {len(values[name])}")

    def _check_waypoints(self) -> None:
        joints, motion = self.joints, self.motion
        named = [(f"motion.waypoints.{joint}", joint) for joint in motion.waypoints]
        named += [(f"motion.held_out.{joint}", joint) for joint in motion.held_out]
        for key, joint in named + [("motion.continuous", joint) for joint in motion.continuous]:
            if joint not in joints:
                raise BadInput(f"{key}: {joint} is not one of the joints {listing(joints)}")
        most = max(map(len, motion.waypoints.values()), default=1)
        for joint in joints if motion.waypoints or not motion.files else ():
            if len(motion.waypoints.get(joint, ())) not in (1, most):
                like_the_others = f"{most} positions like the others, or one to stay at"
                wanted = like_the_others if most > 1 else "positions"
                raise BadInput(f"motion.waypoints.{joint}: needs {wanted}")
        most = max(map(len, motion.held_out.values()), default=1)
        for joint, positions in motion.held_out.items():
            if len(positions) != most:
                raise BadInput(f"motion.held_out.{joint}: needs {most} positions like the others")

    def _check_path(self) -> None:
        count = len(self.joints)
        lowest, highest, speeds = self.path().extent()
        lower = per_joint(self.limits.lower, count, -np.inf)
        upper = per_joint(self.limits.upper, count)
        allowed = per_joint(self.limits.velocity, count)
        files = bool(self.motion.files)
        for j, joint in enumerate(self.joints):
            if not lower[j] < lowest[j] <= highest[j] < upper[j]:
                where = f"motion.files: {joint}" if files else f"motion.waypoints.{joint}:"
                raise BadInput(
                    f"{where} must lie between limits.lower and limits.upper, {lower[j]:g} and "
                    f"{upper[j]:g}"
                )
            if speeds[j] >= allowed[j]:
                raise BadInput(
                    f"motion.{'files' if files else 'move_time'}: {joint} would reach "
                    f"{speeds[j]:.3g}, and limits.velocity is {allowed[j]:g}. Allow more time"
                )
