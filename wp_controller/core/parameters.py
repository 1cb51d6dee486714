"""The parameters to tune, and the coordinates in which a learner sees them."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput

Value: TypeAlias = Any  # a float, or as its Parameter says an int, a bool or a str
Values: TypeAlias = dict[str, Value]  # by the name of the parameter
GAIN = re.compile(r"(.*[_:/])?(k?[pid]|k[pidv]_.*|gains?|stiffness|damping)\d*", re.IGNORECASE)
LARGEST_INTEGER = 2**53  # a float holds every whole number up to it
# Learners perturb by a good tenth of a reach or of a unit, which has to change an integer.
STEPS_IN_REACH = 5  # at least
STEPS_IN_UNIT = 6  # at least


@dataclass(frozen=True)
class Parameter:
    """One value to tune, from `start`, within `lower` and `upper`. Equal bounds fix it.

    An `integer` takes whole numbers only. With `choices` it takes one of those numbers, strings or
    booleans, and its bounds are the first and the last index. A `start` of True or False with no
    bounds has the choices False and True.

    Parameters of one `group` (a joint, say) are judged by that group's cost. Those of one `kind`
    are expected to act alike; by default the kind is the part of the name after the last dot.
    """

    name: str
    start: Value
    lower: float = math.nan
    upper: float = math.nan
    group: str | None = None
    kind: str | None = None
    integer: bool = field(default=False, kw_only=True)
    choices: Sequence[Value] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise BadInput(f"a parameter's name must be text, not {self.name!r}")
        if not all(isinstance(label, str | None) for label in (self.group, self.kind)):
            raise BadInput(f"{self.name}: group and kind must be text")
        if not isinstance(self.integer, bool):
            raise BadInput(f"{self.name}: integer must be true or false, not {self.integer!r}")
        for key in ("start", "lower", "upper"):
            self._set(**{key: _builtin(getattr(self, key))})
        unbounded = self.lower != self.lower and self.upper != self.upper  # both are NaN
        if self.choices is None and unbounded and isinstance(self.start, bool):
            self._set(choices=(False, True))
        if self.choices is None:
            self._settle_range(unbounded)
        else:
            self._settle_choices(unbounded)

    @property
    def is_gain(self) -> bool:
        """Whether it is a real number from 0 up, of a kind such as `p`, `kd` or `speed_gain`."""
        named = GAIN.fullmatch(self.kind or self.name.rpartition(".")[2])
        return bool(named) and self.lower >= 0 and not (self.integer or self.choices)

    def number(self, value: Value) -> float:
        """`value` on the scale of the bounds: itself, or its index among the choices."""
        if self.choices is None:
            return value
        for index, choice in enumerate(self.choices):
            if _identity(choice) == _identity(value):
                return index
        raise BadInput(f"{self.name}: {value!r} is not one of the choices {list(self.choices)}")

    def value(self, number: float) -> Value:
        """The inverse of `number`, for one within the bounds. It rounds where it has to."""
        if self.choices is not None:
            return self.choices[round(number)]
        return round(number) if self.integer else float(number)

    def is_at_bound(self, value: Value) -> bool:
        """Whether `value` is within 1% of a bound other than 0, so that the bound may limit it."""
        if self.choices is not None or self.lower == self.upper:
            return False
        bounds = (bound for bound in (self.lower, self.upper) if bound)
        width = self.upper - self.lower
        return any(abs(value - bound) <= 0.01 * min(abs(bound), width) for bound in bounds)

    def _settle_range(self, unbounded: bool) -> None:
        if unbounded:
            raise BadInput(f"{self.name}: needs a finite lower and upper, or choices")
        for key in ("start", "lower", "upper"):
            number = getattr(self, key)
            if not _is_finite(number):
                raise BadInput(f"{self.name}: {key} must be finite, not {number!r}")
            if self.integer and (number != int(number) or abs(number) > LARGEST_INTEGER):
                raise BadInput(
                    f"{self.name}: {key} must be a whole number of at most 53 bits, not {number}"
                )
            if self.integer:
                self._set(**{key: int(number)})
        if self.lower > self.upper:
            raise BadInput(f"{self.name}: lower ({self.lower}) is above upper ({self.upper})")
        if not self.lower <= self.start <= self.upper:
            raise BadInput(
                f"{self.name}: start ({self.start}) is outside {self.lower} to {self.upper}"
            )

    def _settle_choices(self, unbounded: bool) -> None:
        given: Any = self.choices
        listed = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | Set)
        choices = tuple(map(_builtin, given)) if listed else ()
        if not choices or not all(isinstance(c, str) or _is_finite(c) for c in choices):
            raise BadInput(
                f"{self.name}: choices must be a list of finite numbers, strings or booleans"
            )
        if len(set(map(_identity, choices))) < len(choices):
            raise BadInput(f"{self.name}: a choice is listed twice in {list(choices)}")
        if self.integer or not (unbounded or (self.lower, self.upper) == (0, len(choices) - 1)):
            raise BadInput(f"{self.name}: with choices, leave out lower, upper and integer")
        self._set(choices=choices, lower=0, upper=len(choices) - 1)
        self._set(start=self.value(self.number(self.start)))

    def _set(self, **fields: Any) -> None:
        for key, value in fields.items():
            object.__setattr__(self, key, value)


class Space:
    """Maps a learner's coordinates to values and back. Fixed parameters have no coordinate.

    A number that cannot be negative is on a log scale: if it may be 0, the log is of the number
    plus a small offset. For any other, one unit is half of its range. Choices are evenly spaced,
    in the order given. Every coordinate is continuous, and `values` rounds those that need it.

    Attributes, each of shape (coordinates,):
        start, lower, upper: The coordinates of the starting values and of the bounds.
        reach: The longest safe jump: a factor of e, or a quarter of the range. For a discrete
            coordinate it is at least STEPS_IN_REACH steps, which may be more than its range.
        logarithmic: Whether it is on a log scale.
        gains: Whether it is a gain: see `Parameter.is_gain`.
        integers: Whether it stands for a whole number.
        choices: How many choices it has, or 0 if it is not a choice.
        discrete: Whether it is an integer or a choice.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        if repeated := [n for n, k in Counter(p.name for p in parameters).items() if k > 1]:
            raise BadInput(f"parameter {repeated[0]} is named twice")
        self.parameters = [p for p in parameters if p.lower < p.upper]
        if not self.parameters:
            raise BadInput("there is nothing to tune: no parameter has lower below upper")
        self.names = [p.name for p in self.parameters]
        self.groups = [p.group or None for p in self.parameters]
        self.kinds = [p.kind or p.name.rpartition(".")[2] for p in self.parameters]
        self.integers = np.array([p.integer for p in self.parameters])
        self.choices = np.array([len(p.choices or ()) for p in self.parameters])
        self.discrete = self.integers | (self.choices > 0)
        self._discrete_parameters = [p for p in self.parameters if p.integer or p.choices]
        self._start_numbers = np.array([p.number(p.start) for p in self.parameters], float)
        self._starts = {p.name: p.value(p.number(p.start)) for p in parameters}
        self._lower, self._upper = np.array([(p.lower, p.upper) for p in self.parameters], float).T
        self.logarithmic = (self._lower >= 0) & (self.choices == 0)
        self.gains = self.logarithmic & np.array([p.is_gain for p in self.parameters])
        self._offset = np.array([_offset(p) for p in self.parameters])[self.logarithmic]
        self._unit = np.maximum(self._upper / 2 - self._lower / 2, STEPS_IN_UNIT * self.discrete)
        self._linear_unit = np.where(self.logarithmic, 0.0, self._unit)
        self.start = self._encode(self._start_numbers)
        self.lower, self.upper = self._encode(self._lower), self._encode(self._upper)
        least = np.maximum(STEPS_IN_REACH * self.steps(self.lower), 1e-15)
        self.reach = np.minimum(np.maximum((self.upper - self.lower) / 4, least), 1.0)

    def values(self, x: Array) -> dict[str, Value]:
        """The value of every parameter at `x`, of shape (coordinates,), always within bounds."""
        numbers = np.where(x == self.start, self._start_numbers, self._decode(x)).tolist()
        values = self._starts.copy()
        values.update(zip(self.names, numbers, strict=True))
        for parameter in self._discrete_parameters:
            values[parameter.name] = parameter.value(values[parameter.name])
        return values

    def coordinates(self, values: Mapping[str, Value]) -> Array:
        """The point that stands for `values`, of shape (coordinates,)."""
        return self._encode(np.array([p.number(values[p.name]) for p in self.parameters], float))

    def rounded(self, x: Array) -> Array:
        """The points that really run for `x`, of shape (..., coordinates): in bounds, and whole."""
        numbers = self._decode(x)
        whole = self._encode(np.where(self.discrete, np.rint(numbers), numbers))
        return np.where(self.discrete, whole, np.clip(x, self.lower, self.upper))

    def steps(self, x: Array) -> Array:
        """From `x`, of shape (..., coordinates), to the next integer or choice; 0 for a float."""
        numbers = self._decode(x)
        return self._encode(numbers + self.discrete) - self._encode(numbers)

    def _encode(self, numbers: Array) -> Array:
        x = numbers / self._unit
        x[..., self.logarithmic] = np.log(numbers[..., self.logarithmic] + self._offset)
        return x

    def _decode(self, x: Array) -> Array:
        # Every trial comes through here, and on short arrays np.clip takes twice as long.
        inside = np.minimum(np.maximum(x, self.lower), self.upper)
        numbers = inside * self._linear_unit
        if self._offset.size:
            numbers[..., self.logarithmic] = np.exp(inside[..., self.logarithmic]) - self._offset
        numbers = np.minimum(np.maximum(numbers, self._lower), self._upper)
        np.copyto(numbers, self._lower, where=x <= self.lower)  # exactly, without rounding
        np.copyto(numbers, self._upper, where=x >= self.upper)
        return numbers


def _offset(p: Parameter) -> float:
    """The size below which a number on a log scale moves in equal steps, not by equal factors."""
    least = max(STEPS_IN_UNIT - p.lower, 0.0) if p.integer else 0.0
    if p.lower > 0 or p.choices:
        return least
    return max(least, min(max(p.start, p.upper / 1000), p.upper / 20) if p.start else p.upper / 20)


def _builtin(value: Any) -> Any:
    """A numpy scalar as Python's own, which JSON can hold."""
    return value.item() if isinstance(value, np.generic) else value


def _is_finite(value: Any) -> bool:
    try:
        return isinstance(value, Real) and math.isfinite(value)
    except OverflowError:
        return False


def _identity(value: Value) -> tuple[bool, Value]:
    """What tells choices apart: 2 and 2.0 are one choice, but 1 and True are two."""
    return isinstance(value, bool), value
