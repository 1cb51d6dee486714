"""The settings of the `ros2_control` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from wp_controller.errors import BadInput
from wp_controller.learners import LOOP_METHOD
from wp_controller.motion.path import Motion
from wp_controller.motion.route import HELD_OUT, Route
from wp_controller.rigs.joint_settings import JointSettings
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.schema import setting
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.settings import CORRECTION, MEASURE

SLOW_RATE = 0.35  # the speed of the first pass, as a share of a trial's
RETURN_RATE = 0.7  # the top speed of a return along the path, likewise
PROBE_AMPLITUDE = 0.02  # rad by which a probe moves the reference, at most
BETWEEN = 0.5  # s between two trials, roughly


@dataclass(frozen=True)
class ArmSettings(JointSettings):
    """An arm's own trajectory controller runs the motion."""

    OWN_METHODS = (LOOP_METHOD, CORRECTION, MEASURE)

    controller: str = setting("", "`ros2_control`: the node name of the trajectory controller")
    margin: float = setting(
        2.0, "`ros2_control`: the result stays stable with its gains this many times larger", low=1
    )
    phase_margin: float = setting(
        30.0, "`ros2_control`: the result stays stable under this further lag", "°", low=0, high=89
    )

    @cached_property
    def route(self) -> Route:
        """All the motions of a trial, joined into one closed path."""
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
        self._check_method()
        for name in (p.name for p in self.parameters if p.integer or p.choices):
            raise BadInput(f"parameters.{name}: an arm's values are ramped, so they must be floats")
        if not self.path().extent().speed.any():
            raise BadInput("motion.waypoints: no joint moves")
        if not self.controller:
            raise BadInput("controller: is missing; name the trajectory controller's node")

    def best_method(self) -> str:
        if not self.parameters:
            return CORRECTION
        return super().best_method() if any(self._against_loop_method()) else LOOP_METHOD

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
        elif self.method == MEASURE or any(p.name.startswith("gains.") for p in self.parameters):
            yield "In some trials the arm buzzes: a probe of 3 to 50 Hz is added to the reference."
            yield f"  It is at most {PROBE_AMPLITUDE:g} rad, and 5% (RMS) of the command's limit."
            yield f"A result must keep margins of {self.margin:g} times and {self.phase_margin:g}°."
        if payloads := self.motion.payloads:
            yield f"It begins with the payload {payloads[0]}, and waits while you mount the others."
        yield f"The run will last up to about {minutes:.1f} minutes."

    def _check_method(self) -> None:
        if self.method == CORRECTION and (self.parameters or self.start_from):
            key = "parameters" if self.parameters else "start_from"
            raise BadInput(f"{key}: the method `correction` has no use for it")
        if self.method != LOOP_METHOD:
            return
        if not self.parameters:
            raise BadInput("parameters: is missing; `init` lists the controller's gains")
        for reason in self._against_loop_method():
            raise BadInput(f"{reason}. Choose the method `fitted_perturbation`")

    def _against_loop_method(self) -> Iterator[str]:
        tunable = gains.named(self.joints, gains.TUNABLE)
        for parameter in self.parameters:
            if parameter.name not in tunable or parameter.lower < 0:
                yield (
                    f"parameters.{parameter.name}: {LOOP_METHOD} tunes only the controller's p, "
                    "i, d and ff_velocity_scale, from 0 up"
                )
        if self.cost.source == "running_cost":
            yield f"cost.source: {LOOP_METHOD} cannot predict a running cost"
