"""What the method must know about the controller."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response.mass_matrices import MassMatrices

P, I, D, FEED_FORWARD = range(4)  # noqa: E741  # the columns of an array of gains
SHORTEST_DURATION, LONGEST_PERIOD = 1.0, 0.02  # s: beyond them a probe has too few frequencies
MOST_JOINTS = 32  # all are modelled as coupled, so the time grows faster than their square


@dataclass(frozen=True)
class PidLoop:
    """One PID loop a joint: command = p e + i ∫e + d ė + feed-forward × reference velocity.

    Attributes:
        gains: For each joint, in the order of the recording's columns: p, i, d and optionally
            the feed-forward. Each is the name of a parameter, or a fixed number. There can be
            MOST_JOINTS joints.
        period: The controller's cycle time in s. Probes have one row a cycle.
        duration: The length of a trial, in s.
        command_limit: The largest command, in N m or rad/s: one number, or one for each joint.
        cost: The cost terms of a recording, by joint. Measuring alone does not need it.
        interface: "effort", or "velocity" for a drive with a velocity loop of its own.
        masses: With these, the margins hold in other poses too.
        probe_amplitude: No probe moves the reference by more than this, in rad.
        probe_speed: The RMS speed in rad/s, above about 6 Hz, that a probe may give a joint once
            its response is known: one number, or one for each joint.
        rehearsal: Any motion under the starting gains, without a probe. The first probe then
            keeps clear of the frequencies at which the arm rings.
        stride: Recordings have one row in this many cycles.
    """

    gains: Mapping[str, Sequence[str | float]]
    period: float
    duration: float
    command_limit: ArrayLike
    cost: Callable[[Recording], Mapping[str, Mapping[str, float]]] | None = None
    interface: str = "effort"
    masses: MassMatrices | None = None
    probe_amplitude: float = 0.02
    rehearsal: Recording | None = None
    stride: int = 1
    probe_speed: ArrayLike = math.inf

    def __post_init__(self) -> None:
        self._check_gains()
        if not (_is_number(self.period) and 0 < self.period <= LONGEST_PERIOD):
            raise BadInput(f"period must be above 0 and at most {LONGEST_PERIOD} s: {self.period}")
        if not (isinstance(self.stride, int) and 0 < self.row_period <= LONGEST_PERIOD):
            raise BadInput(f"stride must be a count, with a row every {LONGEST_PERIOD} s or sooner")
        if not (_is_number(self.duration) and self.duration >= SHORTEST_DURATION):
            raise BadInput(f"duration must be {SHORTEST_DURATION} s or more, not {self.duration}")
        if not (_is_number(self.probe_amplitude) and self.probe_amplitude > 0):
            raise BadInput(f"probe_amplitude must be above 0, not {self.probe_amplitude}")
        if self.interface not in ("effort", "velocity"):
            raise BadInput(f"interface must be effort or velocity, not {self.interface!r}")
        if self.cost is not None and not callable(self.cost):
            raise BadInput("cost must be a function from a Recording to terms by joint")
        try:
            valid = bool(np.all(np.isfinite(self.limits) & (self.limits > 0)))
            valid &= bool(np.all(np.broadcast_to(self.probe_speed, len(self.gains)) > 0))
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise BadInput("command_limit and probe_speed must be positive: one, or one a joint")
        if self.masses is not None:
            _check_masses(self.masses, len(self.gains))

    @property
    def joints(self) -> list[str]:
        """The joints, in the order of the columns."""
        return list(self.gains)

    @property
    def names(self) -> list[str]:
        """The parameters that the gains name."""
        return [gain for gains in self.gains.values() for gain in gains if isinstance(gain, str)]

    @property
    def tuned(self) -> Mask:
        """Whether each of p, i and d may change, shape (joints, 3). Without any name, all may."""
        named = [[isinstance(gain, str) for gain in gains[:3]] for gains in self.gains.values()]
        return np.array(named) | (not self.names)

    @property
    def row_period(self) -> float:
        """The time between the rows of a recording, in s."""
        return self.period * self.stride

    @property
    def ticks(self) -> int:
        """The number of rows of a probe."""
        return round(self.duration / self.period)

    @property
    def limits(self) -> Array:
        """The command limits, shape (joints,)."""
        return np.broadcast_to(np.asarray(self.command_limit, float), len(self.gains))

    def table(self, values: Mapping[str, float]) -> Array:
        """The gains under these parameter values, shape (joints, 4)."""
        if missing := [name for name in self.names if name not in values]:
            raise BadInput(f"the loop's gain {missing[0]!r} is not among the parameters")
        table = np.zeros((len(self.gains), 4))
        for row, gains in zip(table, self.gains.values(), strict=True):
            row[: len(gains)] = [values[gain] if isinstance(gain, str) else gain for gain in gains]
        if not np.isfinite(table).all() or (table[:, :FEED_FORWARD] < 0).any():
            raise BadInput("the gains must be finite, and p, i and d cannot be negative")
        return table

    def _check_gains(self) -> None:
        if not isinstance(self.gains, Mapping) or not self.gains:
            raise BadInput("gains must map one or more joints to their p, i and d")
        if len(self.gains) > MOST_JOINTS:
            raise BadInput(
                f"gains: a loop has at most {MOST_JOINTS} joints, not {len(self.gains)}:"
                " tune each limb on its own"
            )
        for joint, gains in self.gains.items():
            listed = isinstance(gains, list | tuple | np.ndarray) and len(gains) in (3, 4)
            if not (listed and all(isinstance(gain, str) or _is_number(gain) for gain in gains)):
                raise BadInput(
                    f"gains of {joint}: give p, i, d and optionally the feed-forward, each as"
                    f" a parameter's name or a number, not {gains!r}"
                )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _check_masses(masses: MassMatrices, joints: int) -> None:
    square = (joints, joints)
    if not (
        isinstance(masses, MassMatrices)
        and np.shape(masses.typical) == np.shape(masses.poses)[1:] == square
        and np.isfinite(masses.typical).all()
        and np.isfinite(masses.poses).all()
    ):
        raise BadInput(f"masses must be MassMatrices, each finite and of the shape {square}")
