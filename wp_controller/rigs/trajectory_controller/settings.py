"""The settings of the `ros2_control` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wp_controller.errors import BadInput
from wp_controller.motion.path import Motion, tour
from wp_controller.rigs.joint_settings import JointSettings
from wp_controller.schema import setting
from wp_controller.schema.arguments import RosArguments

SLOW_RATE = 0.35  # the speed of the first pass, as a share of a trial's
RETURN_RATE = 0.7  # the top speed of a return along the path, likewise
BETWEEN = 0.5  # s between two trials, roughly


@dataclass(frozen=True)
class ArmSettings(JointSettings):
    """An arm's own trajectory controller runs the motion."""

    controller: str = setting("", "`ros2_control`: the node name of the trajectory controller")
    margin: float = setting(
        1.2, "`ros2_control`: the result must run with its gains this many times larger", low=1
    )

    def path(self) -> Motion:
        return tour(self.motion, self.joints, closed=True)

    def check(self) -> None:
        super().check()
        if not self.path().extent().speed.any():
            raise BadInput("motion.waypoints: no joint moves")
        if not self.controller:
            raise BadInput("controller: is missing; name the trajectory controller's node")

    def resolved(self, arguments: RosArguments) -> ArmSettings:
        return replace(self, controller=arguments.full(self.controller))

    def schedule(self) -> Iterator[str]:
        passes = self.trials + 1 / SLOW_RATE
        minutes = (passes * self.path().duration + self.trials * BETWEEN) / 60
        yield "The arm takes no other path:"
        yield f"  First it creeps to the start, and runs the path at {SLOW_RATE:.0%} of that speed."
        yield f"  After a trip it brakes, and returns along the path at up to {RETURN_RATE:.0%}."
        yield "  After a stop it holds on the path, and `resume` returns along it in the same way."
        yield f"The result must also run with its gains {self.margin:g} times larger."
        yield f"The run will last up to about {minutes:.1f} minutes."
