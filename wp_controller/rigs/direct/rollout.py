"""A policy in control of the plant: for one trial, or for a chain of continuing ones."""

from __future__ import annotations

from wp_controller.motion.limits import Monitor, Trip
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.policies import Actor
from wp_controller.rigs.direct.hold import Hold
from wp_controller.rigs.direct.interface import CommandInterface, Drive, clip
from wp_controller.rigs.direct.policy_loop import PolicyLoop
from wp_controller.rigs.direct.trial_log import TrialLog


class PolicyRollout:
    """Follows the motion from the time `began` (s), with a bumpless start from the hold."""

    def __init__(
        self,
        motion: Motion,
        hold: Hold,
        monitor: Monitor,
        interface: CommandInterface,
        began: float,
    ) -> None:
        self._monitor = monitor
        self._interface = interface
        self._loop = PolicyLoop(motion, began, interface.saturation, hold.integral, hold.load)

    def step(
        self, sample: Sample, actor: Actor, noisy: bool, log: TrialLog | None
    ) -> tuple[Drive, Trip | None]:
        """The output for this sample, and the limit that it has exceeded, if any.

        `noisy` says whether the actor adds exploration noise. The sample is added to any `log`.
        """
        drive, quiet = self._loop.step(sample, actor)
        reference = drive.reference
        trip = self._monitor.check(sample, reference, self._interface.demanded_effort(quiet), noisy)
        if log:
            log.recorder.add(sample, reference, self._interface.command(drive))
            log.demands.append(clip(quiet, self._interface.saturation))
            log.load = self._loop.load
            log.end = sample.time
        return drive, trip
