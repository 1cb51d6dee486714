"""The public class: it checks the arguments, and joins the model, the paths and the bounds."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array, smoothstep
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.learners.correction import arguments
from wp_controller.learners.correction.bounds import Bounds
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.inverse_model import InverseModel
from wp_controller.learners.correction.repeated_path import Outline, RepeatedPath
from wp_controller.learners.correction.samples import TrainingSet
from wp_controller.learners.correction.signals import rms
from wp_controller.learners.correction.snapshot import LARGEST_FILE, Learned, decode, encode, verify

SEEN_KNOTS = 32  # enough to notice that a path has come back


class Correction:
    """A learned offset that makes an arm with position drives follow its path.

    Positions are in rad, or m for a prismatic joint. A bad argument raises BadInput and changes
    nothing. Each bound and limit is one number, or one for each joint.

    Args:
        joints: The joints' names, in the order of the arrays' columns.
        period: The time between rows, in s.
        max_offset: The most that a command may differ from its path, in rad.
        max_speed: The most speed that the offset may add, in rad/s.
        max_acceleration: The most acceleration that it may add, in rad/s².
        lower: Joint limits. The offset never takes a command past them, or further past them.
        upper: The other limits.
    """

    def __init__(
        self,
        joints: Sequence[str],
        period: float,
        *,
        max_offset: ArrayLike = 0.3,
        max_speed: ArrayLike = 1.5,
        max_acceleration: ArrayLike = 40.0,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
    ) -> None:
        self._joints = arguments.names(joints)
        self._period = arguments.period(period)
        count = len(self._joints)
        self._bounds = Bounds(
            arguments.bound("max_offset", max_offset, count),
            arguments.bound("max_speed", max_speed, count),
            arguments.bound("max_acceleration", max_acceleration, count),
            arguments.per_joint("lower", -math.inf if lower is None else lower, count),
            arguments.per_joint("upper", math.inf if upper is None else upper, count),
        )
        if (crossed := self._bounds.lower >= self._bounds.upper).any():
            raise BadInput(f"lower: must be below upper, for {self._joints[np.argmax(crossed)]}")
        self._learned = Learned(0, TrainingSet.empty(count), InverseModel.empty(count))

    @property
    def joints(self) -> tuple[str, ...]:
        """The joints' names, in the order of the columns."""
        return self._joints

    @property
    def period(self) -> float:
        """The time between rows, in s, unless a call gives another."""
        return self._period

    @property
    def trials(self) -> int:
        """How many trials were learned from."""
        return self._learned.trials

    @property
    def lead(self) -> float:
        """How long a path should rest at its start to get the whole correction, in s."""
        return (
            self._period + CONSTANTS.taper + self._learned.model.dead_time + 2 * CONSTANTS.smoothing
        )

    def command(self, path: ArrayLike, period: float | None = None) -> Array:
        """What to send so that the arm follows `path`. Both have shape (ticks, joints).

        The offset starts and ends at `at_rest` of the first and the last pose, with zero speed.

        Args:
            period: The time between the rows of this path, if it is not the usual one.
        """
        wanted = arguments.signal("path", path, len(self._joints))
        period = self._period if period is None else arguments.period(period)
        offset = self._offset(wanted, period, self._find(wanted, period))
        return np.ascontiguousarray((wanted + offset).T)

    def at_rest(self, pose: ArrayLike) -> Array:
        """The offset that holds the arm at `pose`. Both have shape (joints,)."""
        return self._at_rest(arguments.pose(pose, len(self._joints)))

    def is_repeated(self, path: ArrayLike, period: float | None = None) -> bool:
        """Whether `path`, shape (ticks, joints), has a finer correction of its own."""
        wanted = arguments.signal("path", path, len(self._joints))
        period = self._period if period is None else arguments.period(period)
        return self._find(wanted, period) is not None

    def learn(
        self, path: ArrayLike, command: ArrayLike, measured: ArrayLike, period: float | None = None
    ) -> bool:
        """Learn from one trial. The arrays have shape (ticks, joints), with the same ticks.

        Args:
            path: The wanted positions.
            command: What was sent. It need not have come from this correction.
            measured: What the encoders read.
            period: The time between the rows of this trial, if it is not the usual one.

        Returns:
            False if the trial was left out: it has only one row, or a joint stalled.
        """
        wanted = arguments.signal("path", path, len(self._joints))
        sent = arguments.signal("command", command, *wanted.shape)
        seen = arguments.signal("measured", measured, *wanted.shape)
        period = self._period if period is None else arguments.period(period)
        if wanted.shape[1] < 2 or _stalled(sent, seen):
            return False
        own = self._find(wanted, period)
        learned = replace(self._learned, trials=self.trials + 1)
        if own is None or own.runs < CONSTANTS.runs:
            samples = learned.samples.with_trial(sent, seen, period)
            learned = replace(learned, samples=samples, model=InverseModel.fit(samples))
        # A run of some other command says little about what is left of this path's error.
        ours = self._offset(wanted, period, own)
        if rms(sent - wanted - ours) <= rms(ours) / 2 + CONSTANTS.resolution:
            learned = _with_run(learned, own, wanted, sent, seen, period)
        self._learned = learned
        return True

    def snapshot(self) -> dict[str, Any]:
        """The settings and all that was learned, as JSON data of bounded size."""
        settings: dict[str, Any] = {"joints": list(self._joints), "period": self._period}
        for name, values in vars(self._bounds).items():
            settings[name] = [repr(value) for value in values.tolist()]  # JSON has no infinity
        return encode(settings, self._learned)

    @classmethod
    def from_snapshot(cls, snapshot: dict[str, Any]) -> Correction:
        """A correction that gives the same commands, and can go on learning."""
        verify(snapshot)
        try:
            settings = dict(snapshot["settings"])
            joints, period = settings.pop("joints"), settings.pop("period")
            bounds = {name: [float(text) for text in values] for name, values in settings.items()}
            correction = cls(joints, period, **bounds)
            correction._learned = decode(snapshot["learned"], len(joints))
        except (LookupError, TypeError, ValueError) as error:
            raise BadInput(f"the correction is damaged: {error!r}") from None
        return correction

    def save(self, file: str | PathLike[str]) -> None:
        """Write the snapshot. A crash leaves either the old file or the new one."""
        path = arguments.file(file)
        try:
            write_atomically(path, json.dumps(self.snapshot()).encode())
        except OSError as error:
            raise BadInput(f"{path}: cannot be written: {error.strerror}") from None

    @classmethod
    def load(cls, file: str | PathLike[str]) -> Correction:
        """Read what `save` wrote."""
        path = arguments.file(file)
        try:
            return cls.from_snapshot(_read(path))
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None

    def _at_rest(self, pose: Array) -> Array:
        return self._bounds.at_rest(pose, self._learned.model.at_rest(pose))

    def _find(self, path: Array, period: float) -> RepeatedPath | None:
        matching = (own for own in self._learned.repeated if own.outline.matches(path, period))
        return next(matching, None)

    def _offset(self, path: Array, period: float, own: RepeatedPath | None) -> Array:
        """The offset to send, shape (joints, ticks)."""
        length = path.shape[1]
        offset = own.offset(length, period) if own else self._learned.model.offset(path, period)
        # Holding each end for one tick makes its speed zero as a difference too.
        time = np.arange(length) * period - self._period
        inside = smoothstep(time / CONSTANTS.taper) * smoothstep(time[::-1] / CONSTANTS.taper)
        span = np.clip(time[-1] - self._period, 1e-9, CONSTANTS.taper)
        late = smoothstep(0.5 + (time - time[::-1]) / (2 * span))
        first, last = (self._at_rest(path[:, end])[:, None] for end in (0, -1))
        offset = inside * offset + (1 - inside) * ((1 - late) * first + late * last)
        return self._bounds.apply(path, offset, period)


def _stalled(command: Array, measured: Array) -> bool:
    """Whether a joint hardly moved, although its command went far beyond any dead band."""
    travel = np.ptp(command, axis=1)
    short = np.ptp(measured, axis=1) < CONSTANTS.stalled * travel
    return bool(np.any(short & (travel > CONSTANTS.dead_band)))


def _with_run(
    learned: Learned,
    own: RepeatedPath | None,
    path: Array,
    command: Array,
    measured: Array,
    period: float,
) -> Learned:
    """Note a path on its first run, and refine its own offset on each later one."""
    seen = [outline for outline in learned.seen if not outline.matches(path, period)]
    repeated = [other for other in learned.repeated if other is not own]
    error = rms(path - measured)
    if own is None and len(seen) < len(learned.seen):
        own = RepeatedPath.start(path, period)
    elif own and error > max(own.error, CONSTANTS.diverged * rms(command - measured)):
        own = None
    if own:
        repeated.insert(0, own.updated(learned.model, path, command, measured, period))
    else:
        seen.insert(0, Outline.of(path, period, SEEN_KNOTS))
    del repeated[CONSTANTS.paths :], seen[CONSTANTS.trials :]
    while sum(other.knots.shape[1] for other in repeated) > CONSTANTS.knots:
        repeated.pop()
    return replace(learned, seen=tuple(seen), repeated=tuple(repeated))


def _read(path: Path) -> Any:
    try:
        if path.exists() and not path.is_file():
            raise BadInput("not a regular file")
        if path.stat().st_size > LARGEST_FILE:
            raise BadInput(f"over {LARGEST_FILE >> 20} MiB, so not a saved correction")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise BadInput("not a saved correction, or cut short: it is not JSON") from None
