"""Describes an arm's controller as the PidLoop whose frequency response is measured."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.mass_matrices import MassMatrices
from wp_controller.learners.frequency_response.probe import probe_knots
from wp_controller.motion.cost import JointCost
from wp_controller.motion.limits import band_pass, per_joint
from wp_controller.motion.path import Motion
from wp_controller.motion.settings import LimitSettings
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.draft_motion import units
from wp_controller.rigs.trajectory_controller.settings import PROBE_AMPLITUDE, ArmSettings
from wp_controller.rigs.trajectory_controller.survey import Survey

FINE_RATE = 500.0  # Hz
SHAKE_SHARE = 0.3  # of limits.shake: over its short window, a probe reaches 2.2 times its RMS


def pid_loop(
    survey: Survey, settings: ArmSettings, path: Motion, period: float, cost: JointCost
) -> PidLoop:
    """The loops of the joints that move or are tuned. The others are not probed.

    Args:
        period: The time between two states, in s.
    """
    stride = _stride(survey, period)
    tuned = {parameter.name for parameter in settings.parameters}
    own = (path.extent().speed > 0) | [
        not tuned.isdisjoint(gains.named([joint], gains.TUNABLE)) for joint in survey.joints
    ]
    probed = tuple(np.array(survey.joints)[own].tolist())
    return PidLoop(
        gains={joint: _gains(survey, joint, tuned) for joint in probed},
        period=period / stride,
        stride=stride,
        duration=path.duration,
        command_limit=_command_limits(survey, settings.limits)[own],
        cost=lambda recording: cost(replace(recording, joints=probed).of(survey.joints)),
        interface=survey.interface,
        masses=_masses(survey, path, np.flatnonzero(own).tolist()),
        probe_speed=_probe_speed(per_joint(settings.limits.shake, len(own))[own], period),
        probe_amplitude=PROBE_AMPLITUDE * float(units(survey)[own].min()),
    )


def probe_motion(loop: PidLoop, probe: Array, joints: Sequence[str]) -> Motion:
    """A probe of the loop's joints, shape (ticks, its joints), as a motion of all `joints`."""
    times, own = probe_knots(loop, probe)
    knots = np.zeros((len(times), 3, len(joints)))
    knots[..., [joints.index(joint) for joint in loop.joints]] = own
    return Motion(times, knots)


def _stride(survey: Survey, period: float) -> int:
    """The controller's cycles for each state. Only Humble leaves some out on purpose.

    Its `update_rate` is 0 if it is the controller manager's. Any short cycle will do then, since
    the measured delay makes up the difference.
    """
    if not survey.humble or survey.parameters.get("state_publish_rate", 0) * period >= 2:
        return 1
    rate = min(survey.parameters.get("update_rate") or FINE_RATE, FINE_RATE)
    return max(round(rate * period), 1)


def _gains(survey: Survey, joint: str, tuned: Collection[str]) -> list[str | float]:
    live = survey.gains
    if gains.integral_clamp(live, joint) == (0, 0):
        live[gains.gain(joint, "i")] = 0.0
    names = gains.named([joint], gains.TUNABLE)
    return [name if name in tuned else live.get(name, 0.0) for name in names]


def _command_limits(survey: Survey, limits: LimitSettings) -> Array:
    """Without any stated limit, the command at which the tracking error would trip stands in."""
    count, kind = len(survey.joints), survey.interface
    described = [getattr(survey.limits(joint), kind) for joint in survey.joints]
    stated = np.minimum(per_joint(getattr(limits, kind), count), described)
    p = gains.column(survey.gains, survey.joints, "p")
    limit = np.where(np.isfinite(stated), stated, p * per_joint(limits.tracking_error, count))
    if kind == "effort":  # the probe counts as chatter, so a tighter limit on that makes it weaker
        limit *= np.minimum(per_joint(limits.chatter, count) / LimitSettings().chatter, 1)
    return limit


def _probe_speed(shake_limit: Array, period: float) -> Array:
    """The filter behind that limit passes more when states are few."""
    z = np.exp(1j * np.linspace(0, np.pi, 200))
    numerator, denominator = (np.polyval(side, z) for side in band_pass(period))
    return SHAKE_SHARE * shake_limit / np.abs(numerator / denominator).max()


def _masses(survey: Survey, path: Motion, own: list[int]) -> MassMatrices | None:
    """Those of the joints `own`, wherever all joints are. None if the URDF has no usable ones."""
    poses = path.along(np.linspace(0, path.duration, 50))[:, 0]
    with suppress(BadInput):
        if whole := MassMatrices.from_urdf(survey.urdf_text, list(survey.joints), poses):
            return MassMatrices(whole.typical[own][:, own], whole.poses[:, own][..., own])
    return None
