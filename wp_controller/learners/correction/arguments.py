"""Checks of what a caller passes. Each raises BadInput, with the name of the argument."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput

MOST_JOINTS = 100
LARGEST = 1e6  # rad; beyond any joint, and far from overflow
PERIODS = (1e-4, 10.0)  # s


def names(joints: Any) -> tuple[str, ...]:
    """The joints' names, each once."""
    listed = isinstance(joints, Iterable) and not isinstance(joints, str | set | frozenset)
    found = tuple(joints) if listed else ()
    if not (1 <= len(found) <= MOST_JOINTS and all(isinstance(name, str) for name in found)):
        raise BadInput(f"joints: expected a list of 1 to {MOST_JOINTS} names")
    if len(set(found)) < len(found):
        raise BadInput(f"joints: {max(found, key=found.count)!r} is listed twice")
    return tuple(map(str, found))


def period(value: Any) -> float:
    """The time between rows, in s, within PERIODS."""
    least, most = PERIODS
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise BadInput(f"period: expected {least:g} to {most:g} s, got {value!r}")
    return float(value)


def per_joint(name: str, value: Any, joints: int) -> Array:
    """One number, or one for each joint, as shape (joints,). It may be infinite."""
    array = _numbers(name, value)
    if array.shape not in ((), (joints,)) or np.isnan(array).any():
        raise BadInput(f"{name}: expected one number, or one for each of {joints} joints")
    return np.full(joints, array)


def bound(name: str, value: Any, joints: int) -> Array:
    """As `per_joint`, for a number that must be positive and finite."""
    array = per_joint(name, value, joints)
    if not np.all((array > 0) & np.isfinite(array)):
        raise BadInput(f"{name}: must be positive and finite")
    return array


def pose(value: Any, joints: int) -> Array:
    """One position for each joint, in rad, shape (joints,)."""
    array = _numbers("pose", value)
    if array.shape != (joints,):
        raise BadInput(f"pose: expected shape ({joints},), got {array.shape}")
    return signal("pose", array[None])[:, 0]


def signal(name: str, value: Any, joints: int | None = None, ticks: int | None = None) -> Array:
    """Positions of shape (ticks, joints), as a copy of shape (joints, ticks)."""
    array = _numbers(name, value)
    fits = array.ndim == 2 and array.shape == (ticks or len(array), joints or array.shape[1])
    if not (fits and array.size):
        shape = f"({ticks or 'ticks'}, {joints or 'joints'})"
        raise BadInput(f"{name}: expected shape {shape}, got {array.shape}")
    plausible = np.abs(array) <= LARGEST
    if not plausible.all():
        row, column = np.argwhere(~plausible)[0]
        raise BadInput(f"{name}: {array[row, column]} at [{row}, {column}] is not a position")
    return array.T.copy()


def file(value: Any) -> Path:
    """The path of a file."""
    if not isinstance(value, str | PathLike) or "\0" in str(value):
        raise BadInput(f"file: expected a path, got {value!r}")
    return Path(value)


def _numbers(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        raise BadInput(f"{name}: expected an array, with rows of equal length") from None
    if array.dtype.kind not in "fiu":
        raise BadInput(f"{name}: expected real numbers")
    return array.astype(float, copy=False)
