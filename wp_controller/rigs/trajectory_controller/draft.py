"""Writes the first settings for an arm."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from wp_controller.errors import BadInput, Stopped, refuse
from wp_controller.files.yaml_text import inline
from wp_controller.learners import LOOP_METHOD
from wp_controller.motion.path import Motion
from wp_controller.motion.route import Route
from wp_controller.motion.settings import MotionSettings
from wp_controller.rigs.trajectory_controller.draft_motion import (
    CLEARANCE,
    proposed_motion,
    top_speeds,
    units,
)
from wp_controller.rigs.trajectory_controller.findings import (
    ROOM,
    integral_problem,
    link_problems,
    problems,
)
from wp_controller.rigs.trajectory_controller.gains import gain
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.spelling import advice
from wp_controller.tuning.settings import CORRECTION

TRIALS = 16
CORRECTION_TRIALS = 20
EFFORT_SHARE = 0.8  # of the URDF's
ERROR = 0.15  # rad of tracking error, on top of the sag and the lag
DRIVE_LAG = 0.15  # s by which a position drive may be late: a hobby servo on a serial bus
DRIVE_SHAKE = 0.3  # rad/s: a coarse encoder alone gives a third of this
REACH = {"p": (4, 60), "i": (10, 100), "d": (4, 20)}  # the bounds, as factors down and up


def draft_settings(
    survey: Survey,
    node: str,
    amplitude: float | None,
    joints: Sequence[str] = (),
    files: Sequence[str] = (),
    integral: bool = False,
) -> str:
    """The text of the first settings for an arm. Raises Stopped if it cannot be tuned as it is.

    Args:
        node: The tuner's full name.
        amplitude: How far in rad each joint may move. With None, only the `files` are run.
        joints: Those to move and tune. By default, all.
        files: Motions of the user's own.
        integral: Whether to tune an `i` that is 0 now.
    """
    refuse(list(link_problems(survey)))
    chosen = _chosen_joints(survey, joints)
    refuse(problems(survey, chosen))
    motion = proposed_motion(survey, chosen, amplitude, files)
    return _text(survey, motion, chosen, integral, node)


def _chosen_joints(survey: Survey, named: Sequence[str]) -> list[str]:
    """The `named` joints in the controller's order, or all if none are named."""
    joints = survey.joints
    for joint in named:
        if joint not in joints:
            raise BadInput(f"--joints: {joint} is not the controller's. {advice(joint, joints)}")
    return [joint for joint in joints if joint in named or not named]


def _text(
    survey: Survey, motion: MotionSettings, chosen: Sequence[str], integral: bool, node: str
) -> str:
    """Settings that tune the `chosen` joints on `motion`."""
    by_position = survey.interface == "position"
    lines = [
        "# Read this, then give it to `wp-controller check`. Lists follow the order of `joints`.",
        f"{inline(node.removeprefix('/') if node.count('/') == 1 else node)}:",
        "  ros__parameters:",
        "    rig: ros2_control",
        f"    controller: {inline(survey.controller)}",
        f"    method: {CORRECTION if by_position else LOOP_METHOD}",
        f"    trials: {CORRECTION_TRIALS if by_position else TRIALS}  # at most, with validation",
        f"    joints: [{', '.join(map(inline, survey.joints))}]",
        "    motion:  # it always returns to its start. Obstacles are NOT checked",
        *_indented(_motion(motion)),
        "    limits:  # exceeding one ends the trial",
        *_indented(_limits(survey, Route.of(motion, survey.joints).path)),
        *(["    cost: {roughness: 0.0}"] if by_position else _gains(survey, chosen, integral)),
    ]
    return "\n".join(lines) + "\n"


def _motion(motion: MotionSettings) -> Iterator[str]:
    if motion.waypoints:
        yield f"move_time: {_number(motion.move_time, 6)}  # s"
        yield "waypoints:  # rad. A joint with only one stays there"
        yield from _poses(motion.waypoints)
    if motion.held_out:
        yield "held_out:  # poses that only validation visits"
        yield from _poses(motion.held_out)
    if motion.files:
        yield f"files: [{', '.join(map(inline, motion.files))}]"
        yield f"return_speed: {_number(motion.return_speed)}  # rad/s, from one motion to the next"
    yield f"rest_time: {_number(motion.rest_time)}  # s"


def _poses(poses: Mapping[str, Sequence[float]]) -> Iterator[str]:
    return (f"  {inline(joint)}: {_list(positions, 6)}" for joint, positions in poses.items())


def _limits(survey: Survey, path: Motion) -> Iterator[str]:
    lowest, highest, speed = path.shifted(survey.turns(path)).extent()
    unit, described = units(survey), [survey.limits(joint) for joint in survey.joints]
    room, by_position = ERROR * unit, survey.interface == "position"
    lower = np.maximum(lowest - 1.5 * room, [j.lower for j in described] + CLEARANCE * unit)
    upper = np.minimum(highest + 1.5 * room, [j.upper for j in described] - CLEARANCE * unit)
    for joint in np.compress((lower >= lowest) | (highest >= upper), survey.joints):
        raise Stopped(f"{joint} would be at the end of its range. Keep it further from there")
    fastest = np.maximum(2.5 * top_speeds(survey), 1.5 * speed)
    lag = DRIVE_LAG * speed if by_position else survey.lag(path) / ROOM
    errors = room + np.minimum(np.abs(survey.sag), room) + lag
    errors = np.minimum(errors, [0.7 * survey.tolerance(joint) for joint in survey.joints])
    yield f"lower: {_list(lower - survey.turns(path), 6)}"
    yield f"upper: {_list(upper - survey.turns(path), 6)}"
    yield f"velocity: {_list(np.minimum(fastest, [j.velocity for j in described]))}"
    yield from _effort_limit(survey)
    yield f"tracking_error: {_list(errors)}"
    if by_position:
        yield f"shake: {_list(DRIVE_SHAKE * unit)}"
    yield "stale_after: 0.5  # s"


def _gains(survey: Survey, chosen: Sequence[str], integral: bool) -> Iterator[str]:
    tuned = [entry for joint in chosen for entry in _bounds(survey, joint, integral)]
    yield "    cost: {tracking: 1.0, roughness: 1.0}  # more roughness gives calmer, softer gains"
    yield "    parameters:"
    yield "      names:"
    yield from (f"        - {inline(name)}" for name, *_ in tuned)
    for name, joint, low, high in tuned:
        yield (
            f"      {inline(name)}: {{start: {inline(survey.gains[name])}, "
            f"lower: {_number(low)}, upper: {_number(high)}, group: {inline(joint)}}}"
        )


def _effort_limit(survey: Survey) -> Iterator[str]:
    """The URDF's efforts are in N m, and so is a command. What a driver measures may not be."""
    efforts = [EFFORT_SHARE * survey.limits(joint).effort for joint in survey.joints]
    if survey.reports_current and survey.interface != "effort":
        yield "# effort: this driver reports motor current, so a limit has to be in amperes"
    elif min(efforts) < math.inf:
        yield f"effort: {_list(efforts)}"


def _bounds(survey: Survey, joint: str, integral: bool) -> Iterator[tuple[str, str, float, float]]:
    p = survey.gains[gain(joint, "p")]
    for kind, (down, up) in REACH.items():
        name = gain(joint, kind)
        value = survey.gains[name]
        if kind == "i" and (problem := integral_problem(joint, survey)):
            if integral:
                raise Stopped(f"{name}: {problem}")
        elif value > 0:
            yield name, joint, value / down, value * up
        elif kind == "i" and integral:
            yield name, joint, 0.0, 20 * p
        elif kind == "d" and survey.interface == "effort":
            yield name, joint, 0.0, p / 2
    if survey.interface == "velocity":
        name = gain(joint, "ff_velocity_scale")
        yield name, joint, 0.0, max(1.2, survey.gains[name])


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"      {line}" for line in lines)


def _number(value: float, digits: int = 3) -> str:
    return inline(float(f"{round(value, 4) if digits > 3 else value:.{digits}g}"))


def _list(values: Iterable[float], digits: int = 3) -> str:
    return f"[{', '.join(_number(value, digits) for value in values)}]"
