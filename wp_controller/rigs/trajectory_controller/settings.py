"""The settings of the `ros2_control` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from wp_controller.errors import BadInput
from wp_controller.motion.path import Motion
from wp_controller.motion.route import HELD_OUT, Route
from wp_controller.rigs.joint_settings import JointSettings
from wp_controller.schema import setting
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.settings import CORRECTION

SLOW_RATE = 0.35  # the speed of the first pass, as a share of a trial's
RETURN_RATE = 0.7  # the top speed of a return along the path, likewise
BETWEEN = 0.5  # s between two trials, roughly


@dataclass(frozen=True)
class ArmSettings(JointSettings):
    """An arm's own trajectory controller runs the motion."""

    CAN_CORRECT = True

    controller: str = setting("", "`ros2_control`: the node name of the trajectory controller")
    margin: float = setting(
        1.2, "`ros2_control`: the result must run with its gains this many times larger", low=1
    )

    @cached_property
    def route(self) -> Route:
        return Route.of(self.motion, self.joints)

    def path(self) -> Motion:
        return self.route.path

    def parts(self) -> Iterator[tuple[str, Motion]]:
        straight = ", in straight lines from pose to pose"
        notes = {"waypoints": straight, HELD_OUT: f" of learning and run in validation{straight}"}
        for leg in self.route.legs:
            note = notes.get(leg.name, "")
            yield f"{leg.name}{note} ({leg.motion.duration:.3g} s)", leg.motion

    def check(self) -> None:
        super().check()
        if self.method == CORRECTION and (self.parameters or self.start_from):
            key = "parameters" if self.parameters else "start_from"
            raise BadInput(f"{key}: the method `correction` has no use for it")
        if not self.path().extent().speed.any():
            raise BadInput("motion.waypoints: no joint moves")
        if not self.controller:
            raise BadInput("controller: is missing; name the trajectory controller's node")

    def resolved(self, arguments: RosArguments) -> ArmSettings:
        motion = replace(self.motion, files=tuple(map(arguments.located, self.motion.files)))
        controller = self.controller and arguments.full(self.controller)
        return replace(self, controller=controller, motion=motion)

    def schedule(self) -> Iterator[str]:
        passes = self.trials + 1 / SLOW_RATE
        minutes = (passes * self.path().duration + self.trials * BETWEEN) / 60
        yield "The arm takes no other path:"
        yield f"  First it creeps to the start, and runs the path at {SLOW_RATE:.0%} of that speed."
        yield f"  After a trip it brakes, and returns along the path at up to {RETURN_RATE:.0%}."
        yield "  After a stop it holds on the path, and `resume` returns along it in the same way."
        if self.method == CORRECTION:
            yield "  To learn, it runs the path in both directions, at 50 to 90% of its speed."
            yield "The command leads the path by at most limits.tracking_error, to make up for lag."
        else:
            yield f"The result must also run with its gains {self.margin:g} times larger."
        if payloads := self.motion.payloads:
            yield f"It begins with the payload {payloads[0]}, and waits while you mount the others."
        yield f"The run will last up to about {minutes:.1f} minutes."
