"""What stands in the way of tuning an arm, each with its remedy."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator

import numpy as np

from wp_controller.core.parameters import Parameter
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import PEAK, tour, waypoints
from wp_controller.rigs.trajectory_controller.course import locate
from wp_controller.rigs.trajectory_controller.gains import gain, integral_clamp
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.spelling import advice, listing

MIN_RATE = 50.0  # Hz
GOOD_RATE = 100.0  # Hz


def problems(
    survey: Survey, settings: ArmSettings | None = None, resumed: bool = False
) -> list[str]:
    found = list(_arm_problems(survey))
    if settings and survey.interface and len(survey.pose) == len(survey.joints) > 0:
        found += _settings_problems(settings, survey, resumed)
    return found


def _arm_problems(survey: Survey) -> Iterator[str]:
    """Those that no settings can cure."""
    if not survey.joints:
        yield f"{survey.controller} has no `joints`. Name a configured joint_trajectory_controller."
        return
    if not survey.interface:
        yield (
            f"{survey.controller} commands {survey.parameters.get('command_interfaces')}, so its "
            "gains do nothing: a position-controlled arm is tuned in its drives. Set its "
            "command_interfaces to [effort], or to [velocity] without open_loop_control."
        )
    elif unset := [j for j in survey.joints if not survey.gains.get(gain(j, "p"), 0) > 0]:
        yield f"{listing(unset)} have no `p`. Give the controller gains that hold the arm first."
    if survey.parameters.get("interpolation_method", "splines") != "splines":
        yield "the controller would step from point to point. Set interpolation_method: splines."
    if missing := [joint for joint in survey.joints if joint not in survey.pose]:
        yield (
            f"joint states are partial: they lack {listing(missing)}. Start the "
            "joint_state_broadcaster, or remap joint_states to a topic that has every joint."
        )
    elif survey.fault:
        yield f"{survey.fault}. Remap joint_states to the joint_state_broadcaster's own topic."
    elif survey.rate < MIN_RATE:
        yield (
            f"joint states are too slow to show shaking: {survey.rate:.0f} Hz, under {MIN_RATE:g}. "
            "Remap joint_states to the joint_state_broadcaster's own topic, not a slower copy."
        )
    if survey.urdf is None:
        yield "nothing came on robot_description. Start robot_state_publisher, or remap the topic."
    if survey.rival:
        yield f"another tuner is using {survey.controller}. Stop it first."
    elif survey.unfinished:
        yield (
            "the live gains are left over from a run that was cut off. Put the original ones "
            f"back with `wp-controller restore {shlex.quote(str(survey.unfinished))}`."
        )
    yield from _clamp_problems(survey)


def _settings_problems(settings: ArmSettings, survey: Survey, resumed: bool) -> Iterator[str]:
    if sorted(settings.joints) != sorted(survey.joints):
        yield (
            f"`joints` must be the controller's: {listing(survey.joints)}. "
            "A joint with one waypoint stays where it is."
        )
        return
    for parameter in settings.parameters:
        yield from _parameter_problems(parameter, survey)
    poses = waypoints(settings.motion, settings.joints)
    allowed = per_joint(settings.limits.tracking_error, len(settings.joints))
    path = tour(settings.motion, settings.joints, closed=True)
    pose = np.array([survey.pose[joint] for joint in settings.joints])
    _, distances = locate(path, pose, survey.continuous(settings.joints), resumed)
    for joint, positions, error, away in zip(
        settings.joints, poses.T, allowed, distances, strict=True
    ):
        limits = survey.limits(joint)
        if abs(away) > settings.limits.start_distance:
            yield (
                f"{joint} is {abs(away):.3g} from the motion's first pose, {positions[0]:g}. "
                "Move the arm there, or run `init` again."
            )
        if positions.min() <= limits.lower or positions.max() >= limits.upper:
            yield f"{joint} would leave the URDF's range, {limits.lower:g} to {limits.upper:g}."
        if np.abs(np.diff(positions)).max() * PEAK / settings.motion.move_time > limits.velocity:
            yield f"{joint} would pass the URDF's speed, {limits.velocity:g}. Raise move_time."
        if error >= survey.tolerance(joint):
            yield (
                f"the controller abandons a motion at an error of {survey.tolerance(joint):g} in "
                f"{joint}. Set limits.tracking_error below that."
            )
    if survey.speed > settings.motion.settle_speed:
        yield "the arm is moving. Stop whatever else commands it."


def warnings(survey: Survey) -> Iterator[str]:
    if survey.noiseless:
        yield (
            "the joint states have no noise at all, so the driver may echo the commands as the "
            "state. Have it report its encoders. The run stops if they turn out to be an echo."
        )
    if survey.rate < GOOD_RATE:
        yield f"at {survey.rate:.0f} Hz, slow joint states may hide fast shaking. Raise their rate."
    if not survey.efforts:
        yield "joint states have no effort: it is not limited, and shaking is seen in the motion."
    for name in ("cmd_timeout", "constraints.goal_time"):
        if survey.parameters.get(name):
            yield (
                f"after {name} the controller may hold the measured position, which lets a loaded "
                "arm sink. Set it to 0 while you tune."
            )
    if unclamped := [j for j in survey.joints if gain(j, "u_clamp_max") not in survey.gains]:
        remedy = "Limit it in the driver" if survey.humble else "Set u_clamp_max and u_clamp_min"
        yield f"the controller has no clamp on its output for {listing(unclamped)}. {remedy}."


def integral_problem(joint: str, survey: Survey) -> str | None:
    """Why this joint's `i` cannot be tuned, if it cannot."""
    if survey.humble:
        return (
            "Humble's controller multiplies the whole history of the error by `i`, so each change "
            "would step the torque and carry into the next trial. Leave `i` as it is."
        )
    low, high = integral_clamp(survey.gains, joint)
    if survey.gains[gain(joint, "i")] == 0 and not 0 < high - low < math.inf:
        return (
            "an `i` of 0 is tuned only with a finite clamp, which bounds the torque that it can "
            f"leave behind. Set {gain(joint, 'i_clamp_max')} and i_clamp_min in the controller."
        )
    return None


def _parameter_problems(parameter: Parameter, survey: Survey) -> Iterator[str]:
    name, live = parameter.name, survey.parameters.get(parameter.name)
    if not isinstance(live, float):
        doubles = [key for key, value in survey.parameters.items() if isinstance(value, float)]
        yield f"there is no double parameter {name}. {advice(name, doubles)}"
        return
    if not parameter.lower <= live <= parameter.upper:
        yield f"{name} is {live:g} now, outside its bounds. Widen them, or run `init` again."
    for joint in survey.joints:
        if name == gain(joint, "p") and parameter.lower <= 0:
            yield f"{name} at {parameter.lower:g} would let go of the joint. Raise `lower`."
        if name != gain(joint, "i"):
            continue
        if problem := integral_problem(joint, survey):
            yield f"{name}: {problem}"
        elif live > 0 >= parameter.lower:
            yield f"{name} at 0 would freeze the integral in. Raise `lower`."


def _clamp_problems(survey: Survey) -> Iterator[str]:
    for joint in [] if survey.humble else survey.joints:
        low, high = integral_clamp(survey.gains, joint)
        least, most = (
            survey.parameters.get(gain(joint, f"u_clamp_{end}")) for end in ("min", "max")
        )
        if low > 0 or high < 0 or (None not in (least, most) and not least < most):  # type: ignore[operator]
            yield f"{joint} has invalid clamps, so gains are skipped. Put 0 between min and max."
