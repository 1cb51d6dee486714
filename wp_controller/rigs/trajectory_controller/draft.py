"""Writes the first settings for an arm."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wp_controller.errors import BadInput, Stopped
from wp_controller.files.urdf import JointLimits
from wp_controller.files.yaml_text import inline
from wp_controller.motion.path import PEAK, tour
from wp_controller.motion.settings import MotionSettings
from wp_controller.rigs.trajectory_controller.findings import ROOM, integral_problem
from wp_controller.rigs.trajectory_controller.gains import gain
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.spelling import advice

TRIALS = 50
SPEED = 1.0  # rad/s at most
SPEED_SHARE = 0.3  # of the URDF's, at most
EFFORT_SHARE = 0.8  # of the URDF's
ERROR = 0.15  # rad of tracking error, on top of the sag and the lag
CLEARANCE = 0.05  # rad between our position limits and the URDF's
METRES = 0.1  # for a prismatic joint, this many stand for one rad
REACH = {"p": (4, 60), "i": (10, 100), "d": (4, 20)}  # the bounds, as factors down and up


def chosen_joints(survey: Survey, named: Sequence[str]) -> list[str]:
    """The `named` joints in the controller's order, or all if none are named."""
    joints = survey.joints
    for joint in named:
        if joint not in joints:
            raise BadInput(f"--joints: {joint} is not the controller's. {advice(joint, joints)}")
    return [joint for joint in joints if joint in named or not named]


def draft(
    survey: Survey, amplitude: float, chosen: Sequence[str], integral: bool, node: str
) -> str:
    """Settings that tune the `chosen` joints, and move them by `amplitude` rad."""
    joints = survey.joints
    tuned = [entry for joint in chosen for entry in _bounds(survey, joint, integral)]
    paths = {
        joint: _waypoints(survey, joint, amplitude * (-1) ** k if joint in chosen else 0.0)
        for k, joint in enumerate(joints)
    }
    fastest = {
        j: min(SPEED * _unit(survey, j), SPEED_SHARE * survey.limits(j).velocity) for j in joints
    }
    move_time = max(0.8, *(PEAK * (max(p) - min(p)) / fastest[j] for j, p in paths.items()))
    motion = MotionSettings(paths, math.ceil(move_time * 20) / 20)
    room = ERROR * np.array([_unit(survey, joint) for joint in joints])
    expected = (
        np.minimum(np.abs(survey.sag), room) + survey.lag(tour(motion, joints, closed=True)) / ROOM
    )
    errors = np.minimum(room + expected, [0.7 * survey.tolerance(joint) for joint in joints])
    lower, upper = zip(
        *(_range(survey, j, paths[j], e) for j, e in zip(joints, room, strict=True)), strict=True
    )
    lines = [
        "# Read this, then: wp-controller check FILE. Lists follow the order of `joints`.",
        f"{inline(node.removeprefix('/') if node.count('/') == 1 else node)}:",
        "  ros__parameters:",
        "    rig: ros2_control",
        f"    controller: {inline(survey.controller)}",
        "    method: fitted_perturbation",
        f"    trials: {TRIALS}  # at most, validation included",
        f"    joints: [{', '.join(map(inline, joints))}]",
        "    motion:  # visits each waypoint, then the first again. Obstacles are NOT checked",
        f"      move_time: {_number(motion.move_time, 6)}  # s",
        "      rest_time: 0.2  # s",
        "      waypoints:  # rad. A joint with only one stays there",
        *(f"        {inline(joint)}: {_list(path, 6)}" for joint, path in paths.items()),
        "    limits:  # passing one ends the trial",
        f"      lower: {_list(lower, 6)}",
        f"      upper: {_list(upper, 6)}",
        f"      velocity: {_list([2.5 * fastest[joint] for joint in joints])}",
        *_effort_limit(survey),
        f"      tracking_error: {_list(errors.tolist())}",
        "      stale_after: 0.5  # s",
        "    cost: {tracking: 1.0, roughness: 1.0}  # more roughness gives calmer, softer gains",
        "    parameters:",
        "      names:",
        *(f"        - {inline(name)}" for name, *_ in tuned),
        *(
            f"      {inline(name)}: {{start: {inline(survey.gains[name])}, "
            f"lower: {_number(low)}, upper: {_number(high)}, group: {inline(joint)}}}"
            for name, joint, low, high in tuned
        ),
    ]
    return "\n".join(lines) + "\n"


def brisk_amplitude(limits: Iterable[JointLimits], most: float) -> float:
    """The largest amplitude, up to `most`, at which a move takes the slowest joint a second."""
    speeds = [joint.velocity / (METRES if joint.prismatic else 1.0) for joint in limits]
    return min(most, SPEED_SHARE * min(speeds) / (1.5 * PEAK))


def _effort_limit(survey: Survey) -> Iterator[str]:
    """The URDF's efforts are in N m, and so is a command. What a driver measures may not be."""
    efforts = [EFFORT_SHARE * survey.limits(joint).effort for joint in survey.joints]
    if survey.reports_current and survey.interface != "effort":
        yield "      # effort: this driver reports motor current, so a limit has to be in amperes"
    elif min(efforts) < math.inf:
        yield f"      effort: {_list(efforts)}"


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


def _waypoints(survey: Survey, joint: str, amplitude: float) -> tuple[float, ...]:
    """Out by the amplitude and half as far the other way, as far as the URDF leaves room."""
    pose = float(survey.pose[survey.joints.index(joint)])
    limits, unit = survey.limits(joint), _unit(survey, joint)
    if not amplitude:
        return (pose,)
    low = min(limits.lower + 4 * CLEARANCE * unit, pose)
    high = max(limits.upper - 4 * CLEARANCE * unit, pose)
    return tuple(min(max(pose + share * amplitude * unit, low), high) for share in (0, 1, -0.5))


def _range(survey: Survey, joint: str, path: Sequence[float], error: float) -> tuple[float, float]:
    limits, unit = survey.limits(joint), _unit(survey, joint)
    low = max(min(path) - 1.5 * error, limits.lower + CLEARANCE * unit)
    high = min(max(path) + 1.5 * error, limits.upper - CLEARANCE * unit)
    if not low < min(path) <= max(path) < high:
        raise Stopped(f"{joint} is at the end of its range. Move it away from there first")
    return low, high


def _unit(survey: Survey, joint: str) -> float:
    return METRES if survey.limits(joint).prismatic else 1.0


def _number(value: float, digits: int = 3) -> str:
    return inline(float(f"{round(value, 4) if digits > 3 else value:.{digits}g}"))


def _list(values: Sequence[float], digits: int = 3) -> str:
    return f"[{', '.join(_number(value, digits) for value in values)}]"
