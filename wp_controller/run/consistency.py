"""Checks that span several settings. Each message starts with the setting at fault."""

from __future__ import annotations

from dataclasses import fields

import numpy as np

from wp_controller.control.limits import per_joint
from wp_controller.control.motion import PEAK, waypoints
from wp_controller.errors import BadInput
from wp_controller.loop.tune import make_tuner
from wp_controller.policies import Policy, joint_layout, make_policy, tuned_parameters
from wp_controller.settings import Settings
from wp_controller.space import Parameter
from wp_controller.spelling import listing

UNUSED = {  # what each rig would silently ignore
    "direct": ("trial_timeout", "controller", "margin", "environment"),
    "external": ("joints", "lockstep", "controller", "margin", "environment", "policy", "motion"),
    "ros2_control": ("lockstep", "trial_timeout", "environment", "policy", "hold"),
    "gymnasium": ("joints", "lockstep", "trial_timeout", "controller", "motion", "hold"),
}


def check_settings(settings: Settings) -> None:
    if settings.rig is None:
        raise BadInput(f"rig: is missing; choose {listing(list(UNUSED))}")
    for name in UNUSED[settings.rig]:
        if getattr(settings, name) != getattr(Settings(), name):
            raise BadInput(f"{name}: the rig `{settings.rig}` does not use it")
    if settings.rig in ("direct", "ros2_control"):
        _check_joints(settings)
        _check_path(settings)
    if settings.rig == "direct":
        _check_direct(settings)
    if settings.rig == "ros2_control" and not settings.controller:
        raise BadInput("controller: is missing; name the trajectory controller's node")
    policy, parameters = what_to_tune(settings)
    if not parameters:
        raise BadInput("parameters: is missing; list `names`, each with start, lower and upper")
    if settings.explore:
        make_tuner(settings, parameters, policy)


def what_to_tune(settings: Settings) -> tuple[Policy | None, tuple[Parameter, ...]]:
    """The policy, where the rig runs one, and the parameters."""
    if settings.rig == "gymnasium":
        from wp_controller.sim.gymnasium_rig import GymnasiumRig

        rig = GymnasiumRig(settings)
        return rig.policy, rig.parameters
    if settings.rig == "direct":
        policy = make_policy(settings.policy, joint_layout(settings.joints), settings.seed)
        return policy, tuned_parameters(policy, settings.parameters)
    return None, settings.parameters


def _check_joints(settings: Settings) -> None:
    joints, motion = settings.joints, settings.motion
    if not joints or len(set(joints)) < len(joints):
        raise BadInput("joints: must name each joint once")
    for section in ("limits", "cost", "hold"):
        for field in fields(group := getattr(settings, section)):
            value = getattr(group, field.name)
            if isinstance(value, tuple) and len(value) not in (0, 1, len(joints)):
                wanted = f"one number, or one for each of the {len(joints)} joints"
                raise BadInput(f"{section}.{field.name}: needs {wanted}, not {len(value)}")
    named = [(f"motion.waypoints.{joint}", joint) for joint in motion.waypoints]
    for key, joint in named + [("motion.continuous", joint) for joint in motion.continuous]:
        if joint not in joints:
            raise BadInput(f"{key}: {joint} is not one of the joints {listing(joints)}")
    most = max(map(len, motion.waypoints.values()), default=1)
    for joint in joints:
        if len(motion.waypoints.get(joint, ())) not in (1, most):
            wanted = (
                f"{most} positions like the others, or one to stay at" if most > 1 else "positions"
            )
            raise BadInput(f"motion.waypoints.{joint}: needs {wanted}")


def _check_path(settings: Settings) -> None:
    limits, count = settings.limits, len(settings.joints)
    poses = waypoints(settings.motion, settings.joints)
    if settings.rig == "ros2_control":
        if not np.ptp(poses, axis=0).any():
            raise BadInput("motion.waypoints: no joint moves")
        poses = np.vstack([poses, poses[0]])
    lower, upper = per_joint(limits.lower, count, -np.inf), per_joint(limits.upper, count)
    steps = np.abs(np.diff(poses, axis=0)).max(axis=0, initial=0)
    speeds, allowed = PEAK * steps / settings.motion.move_time, per_joint(limits.velocity, count)
    for j, joint in enumerate(settings.joints):
        if not lower[j] < poses[:, j].min() <= poses[:, j].max() < upper[j]:
            raise BadInput(
                f"motion.waypoints.{joint}: must lie between limits.lower and limits.upper, "
                f"{lower[j]:g} and {upper[j]:g}"
            )
        if speeds[j] >= allowed[j]:
            raise BadInput(
                f"motion.move_time: {joint} would reach {speeds[j]:.3g}, and limits.velocity is "
                f"{allowed[j]:g}. Allow more time"
            )


def _check_direct(settings: Settings) -> None:
    if settings.stop.action is None:
        raise BadInput(
            "stop.action: is missing, and has no default, because zero torque drops an arm. "
            "Choose `zero` (publish zero commands) or `service` (call stop.service)"
        )
    if (settings.stop.action == "service") != bool(settings.stop.service):
        raise BadInput("stop.service: names the Trigger service, when stop.action is `service`")
    if max(settings.limits.effort, default=np.inf) == np.inf:
        raise BadInput("limits.effort: needs a finite value; no command will be larger")
    if settings.policy.kind != "pid" and not (settings.hold.p or settings.hold.d):
        raise BadInput("hold.p: is missing; between trials, gains known to work drive the plant")
