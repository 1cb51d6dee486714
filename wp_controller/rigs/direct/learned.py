"""A policy that the direct rig has learned, for a control loop of the user's own."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Trial
from wp_controller.errors import BadInput
from wp_controller.motion.limits import per_joint
from wp_controller.motion.sample import Sample, derived_velocity
from wp_controller.policies import Actor
from wp_controller.rigs.direct.interface import CommandInterface
from wp_controller.rigs.direct.policy_loop import PolicyLoop
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.take_over import extra_turns


class JointPolicy:
    """Gives the rig's command for each joint state. It clips as the rig does, but never trips.

    Attributes:
        joints: The names, in the order of every array.
        interface: What a command is: `effort`, `velocity` or `position`.
        values: The tuned weights, by name.
        load: What is added to each output, shape (joints,). It is the hold's integral in the run.
    """

    def __init__(
        self, settings: DirectSettings, values: Mapping[str, float], load: ArrayLike | None
    ) -> None:
        self.joints = settings.joints
        self.interface = settings.interface
        self.values = dict(values)
        stated = per_joint(settings.hold.load, len(self.joints), 0.0)
        self.load = self._per_joint("load", stated if load is None else load)
        self._settings = settings
        self._motion = settings.path()
        self._actor = Actor(settings.what_to_tune()[0], Trial(0, self.values))
        self._commands = CommandInterface(settings)
        self.reset()

    def reset(self, previous: ArrayLike | None = None) -> None:
        """Begin again at the next call: the time and the error's integral go back to 0.

        `previous` is the output to fade from, shape (joints,): the last effort or velocity that was
        commanded, or the last position less the reference.
        """
        self._previous = None if previous is None else self._per_joint("previous", previous)
        self._last: Sample | None = None

    def __call__(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        reference: ArrayLike | None = None,
    ) -> Array:
        """The command in N m, rad/s or rad, shape (joints,).

        Args:
            time: The stamp of the joint state, in s.
            position: In rad, shape (joints,).
            velocity: In rad/s, shape (joints,). By default it is derived from the positions.
            reference: Rows of position, velocity and acceleration, shape (3, joints). By default
                it is the run's own motion, which begins at the first call.
        """
        time, last = float(_finite("time", time, ())), self._last
        if last and time < last.time:
            raise BadInput(f"time: went back from {last.time} to {time}. Call reset() first")
        position = self._per_joint("position", position)
        if velocity is None:
            velocity = derived_velocity(time, position, last)
        sample = Sample(time, position, self._per_joint("velocity", velocity), None)
        if reference is not None:
            reference = _finite("reference", reference, (3, len(self.joints)))
        if last is None:
            saturation = self._commands.saturation
            self._loop = PolicyLoop(self._motion, time, saturation, self.load, self._previous)
            self._turns = extra_turns(self._settings, position) * (reference is None)
        self._last = sample
        unwound = sample._replace(position=position - self._turns)
        return self._commands.command(self._loop.step(unwound, self._actor, reference)[0])

    def _per_joint(self, name: str, given: ArrayLike) -> Array:
        return _finite(name, given, (len(self.joints),))


def _finite(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(given, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not np.isfinite(array).all():
        raise BadInput(f"{name}: must be finite and of shape {shape}, not {given!r}")
    return array
