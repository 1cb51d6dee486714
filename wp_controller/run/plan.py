"""What `check` says that a run will do."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from wp_controller.arm.course import SLOW_RATE, VALIDATION_RATE
from wp_controller.control.motion import Motion, tour
from wp_controller.loop.validation import pairs
from wp_controller.run.job import Job

BETWEEN = 0.5  # s between an arm's trials, roughly
REMOTE = (
    "Nothing can cross a lost link: a plant on another computer needs a command timeout of its own."
)


def describe(job: Job) -> Iterator[str]:
    settings = job.settings
    yield f"It tunes {len(job.parameters)} parameters in at most {settings.trials} trials."
    if settings.rig in ("direct", "ros2_control"):
        path = tour(settings.motion, settings.joints, closed=settings.rig == "ros2_control")
        yield from _table(path, job)
        yield from _arm(path, job) if settings.rig == "ros2_control" else _direct(path, job)
        yield "Obstacles are not checked, nor is the robot against itself. Keep its stop in reach."
    if settings.rig != "gymnasium":
        yield REMOTE


def _table(path: Motion, job: Job) -> Iterator[str]:
    states = path.along(np.r_[path.times, (path.times[1:] + path.times[:-1]) / 2])
    width = max(map(len, job.settings.joints))
    yield f"A trial takes {path.duration:.3g} s, in straight lines from waypoint to waypoint:"
    yield f"  {'':{width}}  {'start':>8}  {'lowest':>8}  {'highest':>8}  {'top speed':>9}"
    for joint, (position, speed, _) in zip(job.settings.joints, states.T, strict=True):
        cells = "  ".join(f"{x:8.3f}" for x in (position[0], position.min(), position.max()))
        yield f"  {joint:{width}}  {cells}  {np.abs(speed).max():9.3f}"


def _arm(path: Motion, job: Job) -> Iterator[str]:
    trials, validation = job.settings.trials, 2 * pairs(job.settings.trials)
    passes = trials - validation + validation / VALIDATION_RATE + 1 / SLOW_RATE
    yield "The arm takes no other path:"
    yield "  First, at rest, `p` rises by up to 35% and comes back, to find how far the arm sags."
    yield f"  Then it creeps to the start, and runs the path at {SLOW_RATE:.0%} of that speed."
    yield f"  Validation runs it at {VALIDATION_RATE:.0%}."
    yield f"  After a trip it brakes, and returns along the path at up to {2 * SLOW_RATE:.0%}."
    yield "  After a stop it holds on the path, and `resume` returns along it in the same way."
    yield f"The result must also run with its gains {job.settings.margin:g} times larger."
    minutes = (passes * path.duration + trials * BETWEEN) / 60
    yield f"The run will last up to about {minutes:.1f} minutes."


def _direct(path: Motion, job: Job) -> Iterator[str]:
    speed, minutes = job.settings.motion.return_speed, job.settings.trials * path.duration / 60
    yield f"Between trials it returns to the start in a straight line, at up to {speed:g}."
    yield f"The run will last up to {minutes:.1f} minutes of the plant's time, plus the returns."
