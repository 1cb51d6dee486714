"""The route of an arm's trial: the user's motions one after another, and the way back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Variant
from wp_controller.motion.files import read_motion
from wp_controller.motion.path import KNOT_TIME, PEAK, Motion, tour
from wp_controller.motion.settings import MotionSettings

CLOSED = 0.002  # rad: a motion that ends this near to its start needs no way back
SHORTEST = 1.001  # s: a shorter trial could not be probed, so it rests for longer
SHORTEST_LINK = 0.2  # s
HELD_OUT = "held out"


@dataclass(frozen=True)
class Leg:
    """One motion from rest to rest."""

    name: str
    motion: Motion
    pause: float  # s of rest after it
    judged: bool = True  # false for one that only leads to the next


class Route:
    """Legs that follow each other, and end where the first began. `path` is all of them."""

    def __init__(self, legs: Sequence[Leg]) -> None:
        self.legs = legs
        spans = [leg.motion.duration + max(leg.pause, KNOT_TIME) for leg in legs]
        self._starts = np.cumsum([0.0, *spans[:-1]]).tolist()
        times = [start + leg.motion.times for start, leg in self]
        knots = [leg.motion.knots for leg in legs]
        if last_pause := max(legs[-1].pause, SHORTEST - times[-1][-1]):
            times.append(times[-1][-1:] + last_pause)
            knots.append(Motion.still(legs[-1].motion.end).knots[:1])
        self.path = Motion(np.concatenate(times), np.concatenate(knots))

    def __iter__(self) -> Iterator[tuple[float, Leg]]:
        """Each leg, after the time in s at which it starts."""
        return zip(self._starts, self.legs, strict=True)

    @classmethod
    def of(cls, settings: MotionSettings, joints: Sequence[str]) -> Route:
        """The waypoints, then each file, and then the motion that is held out of learning."""
        own = [Leg("waypoints", tour(settings, joints, True), 0.0)] if settings.waypoints else []
        names = [Path(file).name for file in settings.files]
        for file, name in zip(settings.files, names, strict=True):
            motion = _read(Path(file), tuple(joints), _version(file))
            shared = [*names, "waypoints", HELD_OUT].count(name) > 1
            own.append(Leg(file if shared else name, motion, settings.rest_time))
        start = own[0].motion.start
        legs: list[Leg] = []
        for leg in own:
            legs += _link(legs, leg.motion.start, f"on to {leg.name}", settings)
            legs.append(leg)
            if np.abs(leg.motion.end - leg.motion.start).max() > CLOSED:
                legs.append(Leg(f"{leg.name}, back", leg.motion.reversed(), leg.pause, False))
        legs += _link(legs, start, "back to the start", settings)
        if settings.held_out:
            poses = {
                j: (x, *settings.held_out.get(j, ())) for j, x in zip(joints, start, strict=True)
            }
            legs.append(Leg(HELD_OUT, tour(replace(settings, waypoints=poses), joints, True), 0.0))
        return cls(legs)

    def varied(self, variant: Variant) -> Route:
        """The route of one trial, at its speed, in its direction and with or without HELD_OUT."""
        legs = [
            replace(leg, motion=leg.motion.slowed(variant.rate))
            for leg in self.legs
            if variant.held_out or leg.name != HELD_OUT
        ]
        if variant.backwards:
            legs = [replace(leg, motion=leg.motion.reversed()) for leg in legs[::-1]]
        return Route(legs)

    def shifted(self, offset: Array) -> Route:
        """The same route, moved by `offset`, in rad, shape (joints,)."""
        return Route([replace(leg, motion=leg.motion.shifted(offset)) for leg in self.legs])

    def outline(self) -> list[float]:
        """A few numbers that tell this route from another: its duration, and statistics of it."""
        positions = self.path.along(np.linspace(0, self.path.duration, 1000))[:, 0]
        ramp = np.linspace(-1, 1, len(positions))
        moments = positions.mean(axis=0), positions.std(axis=0), ramp @ positions / len(ramp)
        return [self.path.duration, *np.concatenate(moments).tolist()]


@lru_cache(maxsize=64)
def _read(path: Path, joints: tuple[str, ...], version: object) -> Motion:
    """Reads each `version` of a file once, since settings are checked often and bags are large."""
    return read_motion(path, joints).eased()


def _version(file: str) -> object:
    """Something that changes when the file does."""
    try:
        status = Path(file).stat()
    except OSError:  # reading it will say what is wrong
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _link(legs: Sequence[Leg], pose: Array, name: str, settings: MotionSettings) -> list[Leg]:
    """A straight move from the end of `legs` to `pose`, unless they end there."""
    if not legs or np.array_equal(legs[-1].motion.end, pose):
        return []
    here = legs[-1].motion.end
    duration = max(PEAK * np.abs(pose - here).max() / settings.return_speed, SHORTEST_LINK)
    return [Leg(name, Motion.stops([0, duration], [here, pose]), settings.rest_time, False)]
