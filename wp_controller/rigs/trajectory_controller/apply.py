"""`apply` and `restore`: ramps a live controller's gains, with the arm at rest."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion, waypoints
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.backup import GainBackup
from wp_controller.rigs.trajectory_controller.claim import Claim
from wp_controller.rigs.trajectory_controller.controller import Controller
from wp_controller.rigs.trajectory_controller.course import blend, constant, rest
from wp_controller.rigs.trajectory_controller.inspection import reach
from wp_controller.ros.joint_states import listen
from wp_controller.ros.process import helper_process
from wp_controller.tuning.job import Job

RAMP_STEP = 0.02  # s
RAMP_TIME = (0.2, 1.0)  # s: at least, and for each factor of e
MOVED = 0.01  # rad, while we listen


def put(job: Job, values: gains.Values) -> None:
    assert job.originals
    settings, joints = job.settings, job.settings.joints
    backup = GainBackup(settings.controller)
    backup.lock()
    with helper_process(job.arguments) as process:
        controller = reach(process, settings.controller, job.originals)
        claim = Claim(process, controller.node)
        states, samples, _ = listen(process, list(joints))
        positions = np.array([sample.position for sample in samples])
        if claim.contested:
            raise Stopped(f"another tuner is using {controller.node}")
        if samples and np.ptp(positions, axis=0).max() > MOVED:
            raise Stopped("the arm is moving. Gains are changed only at rest")
        if not samples and values != job.originals:
            raise Stopped("no joint states came, so the arm may not be at rest")
        old = controller.read(job.originals)
        new, cut_off = old | values, backup.unfinished(old)
        if cut_off and backup.unfinished(new):
            raise Stopped(
                f"a run was cut off: first `wp-controller restore {shlex.quote(str(cut_off))}`"
            )
        duration = RAMP_TIME[0] + RAMP_TIME[1] * gains.distance(old, new)
        if cut_off and samples and (sag := backup.sag()):
            pose, home = positions.mean(axis=0), waypoints(settings.motion, joints)[0]
            if np.abs(np.angle(np.exp(1j * (pose - home)))).max() < settings.limits.start_distance:
                hold = _hold(pose, np.array(sag), old, new, joints, duration * states.pace)
                controller.send(controller.trajectory(joints, hold))
        _ramp(controller, old, new, joints, duration)
        if controller.read(new) != new:
            raise Stopped(f"{controller.node} did not keep the new values")
        backup.clear()


def _hold(
    pose: Array,
    sag: Array,
    old: gains.Values,
    new: gains.Values,
    joints: Sequence[str],
    span: float,
) -> Motion:
    """A cut-off run left the offset for its own gains. The originals need theirs back."""
    softening = gains.column(new, joints, "p") / gains.column(old, joints, "p")
    drained = np.isin(joints, gains.switched_off(old, new, joints))

    def offset(share: Array) -> Array:
        return sag * softening ** (1 - share) * np.where(drained, share, 1.0)

    return rest(constant(pose), span, offset).command


def _ramp(
    controller: Controller,
    old: gains.Values,
    new: gains.Values,
    joints: Sequence[str],
    duration: float,
) -> None:
    """A signal does not cut this short: that would leave gains that nobody has tried."""
    drained, began, share = gains.switched_off(old, new, joints), time.monotonic(), 0.0
    while share < 1:
        share = float(blend(np.minimum((time.monotonic() - began) / duration, 1.0)))
        controller.write(gains.draining(gains.between(old, new, share), drained, 1 - share))
        time.sleep(RAMP_STEP)
    controller.write(new)
