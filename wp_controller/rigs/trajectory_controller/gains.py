"""A trajectory controller's gains, by their parameter names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wp_controller.core.arrays import Array

Values = dict[str, float]
FEEDBACK = ("p", "i", "d")
CLAMPS = ("i_clamp", "i_clamp_max", "i_clamp_min")
WATCHED = (*FEEDBACK, "ff_velocity_scale", *CLAMPS, "u_clamp_max", "u_clamp_min")


def gain(joint: str, name: str) -> str:
    return f"gains.{joint}.{name}"


def named(joints: Iterable[str], names: Iterable[str]) -> list[str]:
    return [gain(joint, name) for name in names for joint in joints]


def column(values: Mapping[str, float], joints: Sequence[str], name: str) -> Array:
    return np.array([values[gain(joint, name)] for joint in joints])


def integral_clamp(values: Mapping[str, float], joint: str) -> tuple[float, float]:
    """The integral's range. A finite `i_clamp_max` or `i_clamp_min` overrides `i_clamp`."""
    both, high, low = (values.get(gain(joint, name), math.inf) for name in CLAMPS)
    return low if math.isfinite(low) else -both, high if math.isfinite(high) else both


def switched_off(old: Values, new: Values, joints: Iterable[str]) -> list[str]:
    """The joints whose `i` goes to 0. Jazzy would freeze their integral in as a torque."""
    return [j for j in joints if old[gain(j, "i")] != 0 and new[gain(j, "i")] == 0]


def draining(values: Values, joints: Iterable[str], left: float = 0.0) -> Values:
    """`values`, with these joints' clamps shrunk to `left` of their size, to empty the integral."""
    return values | {name: values[name] * left for name in named(joints, CLAMPS) if name in values}


def between(old: Values, new: Values, share: float) -> Values:
    """Part of the way from `old` to `new`: by ratio, where both are positive."""
    return {
        name: a * (new[name] / a) ** share if min(a, new[name]) > 0 else a + share * (new[name] - a)
        for name, a in old.items()
    }


def distance(old: Values, new: Values) -> float:
    """The largest change, as the log of a ratio. A change to or from 0 counts as 1."""
    changed = [(a, new[name]) for name, a in old.items() if a != new[name]]
    sizes = (
        abs(math.log(b / a)) if a * b > 0 else abs(b - a) / max(abs(a), abs(b)) for a, b in changed
    )
    return max(sizes, default=0.0)
