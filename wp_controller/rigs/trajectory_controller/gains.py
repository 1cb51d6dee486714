"""A trajectory controller's gains, by their parameter names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wp_controller.core.arrays import Array

FloatValues = dict[str, float]  # by parameter name. An arm's values are ramped, so all are floats
FEEDBACK = ("p", "i", "d")
FEED_FORWARD = "ff_velocity_scale"
TUNABLE = (*FEEDBACK, FEED_FORWARD)
CLAMPS = ("i_clamp", "i_clamp_max", "i_clamp_min")
WATCHED = (*TUNABLE, *CLAMPS, "u_clamp_max", "u_clamp_min")
ON_HUMBLE = (*TUNABLE, "i_clamp")  # it declares the others if its file has them


def gain(joint: str, kind: str) -> str:
    """The parameter name of a joint's gain, such as `gains.elbow.p`."""
    return f"gains.{joint}.{kind}"


def named(joints: Iterable[str], kinds: Iterable[str]) -> list[str]:
    """The parameter names of each kind of gain, for each joint."""
    return [gain(joint, kind) for kind in kinds for joint in joints]


def column(values: Mapping[str, float], joints: Sequence[str], kind: str) -> Array:
    """One kind of gain for each joint, shape (joints,). A gain that is absent is 0."""
    return np.array([values.get(gain(joint, kind), 0.0) for joint in joints])


def integral_clamp(values: Mapping[str, float], joint: str) -> tuple[float, float]:
    """The integral's range. A finite `i_clamp_max` or `i_clamp_min` overrides `i_clamp`."""
    both, high, low = (values.get(gain(joint, kind), math.inf) for kind in CLAMPS)
    return low if math.isfinite(low) else -both, high if math.isfinite(high) else both


def between(old: FloatValues, new: FloatValues, share: float) -> FloatValues:
    """Part of the way from `old` to `new`: by ratio, where both are positive."""
    if share >= 1:
        return new
    pairs = ((name, old[name], b) for name, b in new.items())
    return {n: a * (b / a) ** share if min(a, b) > 0 else a + share * (b - a) for n, a, b in pairs}


def distance(old: FloatValues, new: FloatValues) -> float:
    """The largest change, as the log of a ratio. A change to or from 0 counts as 1."""
    changed = [(old[name], b) for name, b in new.items() if old[name] != b]
    sizes = (
        abs(math.log(b / a)) if a * b > 0 else abs(b - a) / max(abs(a), abs(b)) for a, b in changed
    )
    return max(sizes, default=0.0)
