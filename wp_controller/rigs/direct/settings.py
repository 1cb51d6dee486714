"""The settings of the `direct` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.motion.cost import JointCost
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import Motion, tour
from wp_controller.motion.settings import PerJoint
from wp_controller.policies import (
    Policy,
    PolicySettings,
    joint_layout,
    make_policy,
    tuned_parameters,
)
from wp_controller.rigs.joint_settings import JointSettings
from wp_controller.rigs.ros_names import check_stop_service
from wp_controller.schema import setting

INTERFACES = ("effort", "velocity", "position")


@dataclass(frozen=True)
class HoldSettings:
    """The `hold` section: the PID that drives the plant between trials."""

    p: PerJoint = setting(
        (),
        "A proportional gain that is known to hold the plant. The default is the tuned PID's start",
        low=0,
    )
    i: PerJoint = setting((), "The integral gain that goes with `hold.p`", low=0)
    d: PerJoint = setting((), "The derivative gain that goes with `hold.p`", low=0)
    load: PerJoint = setting(
        (),
        "The command that holds the plant still at the start. The default is the reported effort",
        "N m",
    )


@dataclass(frozen=True)
class DirectSettings(JointSettings):
    """The tuner runs a policy, and sends its commands to the plant."""

    command_interface: str | None = setting(
        None,
        "What a command of the rig `direct` means. The default is effort, if the plant says so too",
        choices=INTERFACES,
    )
    lockstep: bool = setting(
        False, "Whether the plant of the rig `direct` waits for a command after each sample"
    )
    policy: PolicySettings = PolicySettings()
    hold: HoldSettings = HoldSettings()

    @property
    def interface(self) -> str:
        """What the commands mean."""
        return self.command_interface or "effort"

    def hold_gain(self, name: str) -> Array:
        """The hold's `p`, `i` or `d`, shape (joints,). A position servo holds without them."""
        starts = {} if self.interface == "position" else {p.name: p.start for p in self.parameters}
        own = [starts.get(f"{joint}.{name}", 0.0) for joint in self.joints]
        return per_joint(getattr(self.hold, name) or own, len(own))

    def path(self) -> Motion:
        return tour(self.motion, self.joints)

    def check(self) -> None:
        for name in ("files", "held_out", "payloads"):
            if getattr(self.motion, name):
                raise BadInput(f"motion.{name}: the rig `direct` does not use it")
        super().check()
        self._check_stop()
        self._check_hold()
        bound = "effort" if self.interface == "effort" else "command"
        if max(getattr(self.limits, bound), default=np.inf) == np.inf:
            what = "offset from the reference" if self.interface == "position" else "command"
            raise BadInput(f"limits.{bound}: needs a finite value; no {what} will be larger")
        if self.interface == "position" and self.motion.continuous:
            raise BadInput(
                "motion.continuous: under position commands, a whole turn less is a whole turn of "
                "motion. Leave it out"
            )

    def what_to_tune(self) -> tuple[Policy, tuple[Parameter, ...]]:
        policy = make_policy(self.policy, joint_layout(self.joints), self.seed)
        return policy, tuned_parameters(policy, self.parameters)

    def joint_cost(self) -> JointCost:
        """The cost of a trial, unless the plant reports a running cost."""
        efforts = self.interface == "effort"
        return JointCost(self.joints, self.cost, self.limits, efforts, self.joints)

    def schedule(self) -> Iterator[str]:
        speed = self.motion.return_speed
        minutes = self.trials * self.path().duration / 60
        yield f"It sends {self.interface} commands."
        if self.interface == "effort" and not self.hold.load:
            yield "The first command is the effort that the plant reports, or 0 if it reports none."
            yield "Set hold.load if that would not hold it, as when a driver compensates gravity."
        yield f"Between trials it returns to the start in a straight line, at up to {speed:g}."
        yield f"The run will last up to {minutes:.1f} minutes of the plant's time, plus returns."

    def _check_stop(self) -> None:
        if self.interface == "position" and self.stop.action == "zero":
            raise BadInput(
                "stop.action: under position commands, `zero` would send every joint to 0. Leave "
                "it out, and the plant stays at its last command, or choose `service`"
            )
        if self.interface != "position" and self.stop.action is None:
            raise BadInput(
                "stop.action: is missing, and has no default, because zero torque drops an arm. "
                "Choose `zero` (publish zero commands) or `service` (call stop.service)"
            )
        check_stop_service(self.stop)

    def _check_hold(self) -> None:
        unused = {"effort": (), "velocity": ("load",), "position": ("p", "i", "d", "load")}
        for name in unused[self.interface]:
            if getattr(self.hold, name):
                raise BadInput(f"hold.{name}: has no effect under {self.interface} commands")
        has_gains = self.policy.kind == "pid" or self.hold.p or self.hold.d
        if self.interface != "position" and not has_gains:
            raise BadInput(
                "hold.p: is missing; between trials, gains known to work drive the plant"
            )
