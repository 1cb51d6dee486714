"""The settings of the `direct` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.motion.cost import JointCost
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
from wp_controller.schema import setting


@dataclass(frozen=True)
class HoldSettings:
    """The `hold` section: the PID that drives the plant between trials."""

    p: PerJoint = setting((), "Gain known to hold the plant. Default: the PID's start", low=0)
    i: PerJoint = setting((), "Its integral gain", low=0)
    d: PerJoint = setting((), "Its derivative gain", low=0)


@dataclass(frozen=True)
class DirectSettings(JointSettings):
    """The tuner runs a policy, and sends its commands to the plant."""

    lockstep: bool = setting(False, "`direct`: the plant waits for a command after each sample")
    policy: PolicySettings = PolicySettings()
    hold: HoldSettings = HoldSettings()

    def path(self) -> Motion:
        return tour(self.motion, self.joints)

    def check(self) -> None:
        super().check()
        if self.stop.action is None:
            raise BadInput(
                "stop.action: is missing, and has no default, because zero torque drops an arm. "
                "Choose `zero` (publish zero commands) or `service` (call stop.service)"
            )
        if (self.stop.action == "service") != bool(self.stop.service):
            raise BadInput("stop.service: names the Trigger service, when stop.action is `service`")
        if max(self.limits.effort, default=np.inf) == np.inf:
            raise BadInput("limits.effort: needs a finite value; no command will be larger")
        if self.policy.kind != "pid" and not (self.hold.p or self.hold.d):
            raise BadInput(
                "hold.p: is missing; between trials, gains known to work drive the plant"
            )

    def what_to_tune(self) -> tuple[Policy, tuple[Parameter, ...]]:
        policy = make_policy(self.policy, joint_layout(self.joints), self.seed)
        return policy, tuned_parameters(policy, self.parameters)

    def joint_cost(self) -> JointCost:
        return JointCost(self.joints, self.cost, self.limits, True, self.joints)

    def schedule(self) -> Iterator[str]:
        speed = self.motion.return_speed
        minutes = self.trials * self.path().duration / 60
        yield f"Between trials it returns to the start in a straight line, at up to {speed:g}."
        yield f"The run will last up to {minutes:.1f} minutes of the plant's time, plus returns."
