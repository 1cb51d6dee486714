"""What stands in the way of tuning an arm, each with its cause and its remedy."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from wp_controller.core.parameters import Parameter
from wp_controller.learners.frequency_response.loop import MOST_JOINTS
from wp_controller.motion.limits import per_joint
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller.gains import gain, integral_clamp
from wp_controller.rigs.trajectory_controller.gains_in_effect import LEAST_STATES
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.spelling import advice, listing
from wp_controller.tuning.settings import CORRECTION, MEASURE

MIN_RATE = 80.0  # Hz: twice the highest frequency that counts as shaking
MIN_POSITION_RATE = 45.0  # Hz: no gains are raised there, and a correction stays under 10 Hz
MOVED = 0.005  # rad, during the survey
ROOM = 0.8  # the share of limits.tracking_error that sag and lag may take
RELOAD = "in the controller's YAML file, and load the controller again"


def link_problems(survey: Survey) -> Iterator[str]:
    """Why the arm cannot be watched at all. While there are any, nothing else can be judged."""
    controller = survey.controller
    if not survey.joints:
        yield (
            f"{controller} is not a joint_trajectory_controller: it has no `joints` and "
            "`command_interfaces`. `ros2 control list_controllers` shows the right name."
        )
    elif len(survey.states) < LEAST_STATES and not survey.fault:
        rate = survey.parameters.get("state_publish_rate")
        yield (
            f"{controller}/controller_state is silent, so the controller is inactive. Activate "
            "it, with `ros2 control switch_controllers` or the robot's own program."
            if rate is None or rate > 2 * LEAST_STATES
            else f"controller_state is too slow. Set state_publish_rate to 100 or more {RELOAD}."
        )
    if survey.fault:
        yield f"{survey.fault}."
    if survey.rival:
        yield f"another tuner is using {controller}. Stop it first."


def problems(survey: Survey, moving: Sequence[str]) -> list[str]:
    """Those that no settings can cure, if the joints `moving` are to move."""
    if found := list(link_problems(survey)):
        return found
    found += [*_controller_problems(survey), *_gain_problems(survey, moving)]
    return [*found, *rest_problems(survey)]


def rest_problems(survey: Survey) -> Iterator[str]:
    """Why the arm is not at rest, if it is not."""
    if survey.foreign_goal or np.ptp([s.reference[0] for s in survey.states], axis=0).any():
        yield "the arm is moving, or has a goal, from another node. Stop whatever commands it."
        return
    swings = np.ptp(survey.positions, axis=0)
    about_the_middle = survey.positions - survey.positions.mean(axis=0)
    sides = [
        np.sign(x[np.abs(x) > swing / 4])
        for x, swing in zip(about_the_middle.T, swings, strict=True)
    ]
    turns_back = np.array([np.count_nonzero(np.diff(side)) > 1 for side in sides])
    if shaking := np.compress((swings > MOVED) & turns_back, survey.joints).tolist():
        yield (
            f"these gains oscillate: {listing(shaking)} swing by up to {swings.max():.2g} rad "
            "about a reference at rest. Try half of `p`, or more `d` (less, if the joint buzzes)."
        )
    elif swings.max() > 4 * MOVED:
        yield "the arm is moving, although its reference is not. Wait until it has settled."


def settings_problems(survey: Survey, settings: ArmSettings, resumed: bool) -> list[str]:
    """All that stands in the way of a run with these settings."""
    if survey.joints and tuple(survey.joints) != settings.joints:
        return [
            f"`joints` must be the controller's: {listing(survey.joints)}. "
            "A joint with one waypoint stays where it is."
        ]
    moving = np.compress(settings.path().extent().speed > 0, settings.joints).tolist()
    found = problems(survey, moving)
    if not any(link_problems(survey)):
        for parameter in settings.parameters:
            found += _parameter_problems(parameter, survey)
        if settings.method == CORRECTION and survey.interface != "position":
            found.append("a correction is for position commands. Run `init` to tune the gains.")
        if settings.method == MEASURE and survey.interface == "position":
            found.append("under position commands the controller has no loop to measure.")
        if survey.uses_gains and len(moving) > MOST_JOINTS:
            found.append(
                f"{len(moving)} joints move, and a run measures at most {MOST_JOINTS}. Tune some "
                "of them at a time, with `init --joints`."
            )
        found += _path_problems(survey, settings, resumed)
    return found


def warnings(survey: Survey) -> Iterator[str]:
    """What the user should know, although it does not prevent a run."""
    if any(link_problems(survey)):
        return
    if not survey.measures_effort and survey.interface != "effort":
        yield "the driver reports no effort, so limits.effort does not act."
    if survey.uses_gains:
        unclamped = [j for j in survey.joints if gain(j, "u_clamp_max") not in survey.gains]
        remedy = "Limit it in the driver" if survey.humble else "Set u_clamp_max and u_clamp_min"
        if unclamped:
            yield f"the controller has no clamp on its output for {listing(unclamped)}. {remedy}."


def integral_problem(joint: str, survey: Survey) -> str | None:
    """Why this joint's `i` cannot be tuned, if it cannot."""
    if survey.humble:
        return (
            "Humble's controller multiplies the whole history of the error by `i`, so each change "
            "would step the torque and carry into the next trial. Leave `i` as it is."
        )
    low, high = integral_clamp(survey.gains, joint)
    if not survey.gains.get(gain(joint, "i")) and not 0 < high - low < math.inf:
        return (
            "an `i` of 0 is tuned only with a finite clamp, which bounds the torque that it can "
            f"leave behind. Set {gain(joint, 'i_clamp_max')} and i_clamp_min in the controller."
        )
    return None


def leftover_problem(survey: Survey) -> str | None:
    """Whether other gains than the original ones are in effect, from an earlier run."""
    if survey.backup:
        folder, originals = survey.backup
        live = survey.parameters | survey.hidden_gains
        if any(live.get(name, old) != old for name, old in originals.items()):
            return (
                "the live gains are left over from a run that was cut off. Put the original ones "
                f"back with `wp-controller restore {shlex.quote(str(folder))}`. If you mean to "
                f"keep the live ones, delete {ParameterBackup(survey.controller).path}."
            )
    for name, value in survey.hidden_gains.items():
        return (
            f"{name} reads {survey.gains[name]:g}, but {value:.4g} acts, as after a change while "
            "the controller was inactive. Support the arm, and load the controller again."
        )
    return None


def _controller_problems(survey: Survey) -> Iterator[str]:
    if not survey.uses_gains and survey.interface != "position":
        yield (
            f"{survey.controller} commands {survey.parameters.get('command_interfaces')}"
            f"{' in open loop' * (survey.interface == 'velocity')}, so its gains do nothing, and "
            "nor would a corrected position. Such an arm is tuned in its drives."
        )
    if survey.parameters.get("interpolation_method", "splines") != "splines":
        yield f"the controller would step from point to point. Set interpolation_method {RELOAD}."
    if survey.parameters.get("command_joints") not in (None, [], survey.parameters["joints"]):
        yield "the controller's command_joints are not its joints, so its output cannot be read."
    least = MIN_POSITION_RATE if survey.interface == "position" else MIN_RATE
    if survey.rate < least:
        name = "state_publish_rate (and the update_rate)" if survey.humble else "the update_rate"
        yield (
            f"controller_state is too slow to show shaking: {survey.rate:.0f} Hz, under "
            f"{least:g}. Set {name} to 100 or more {RELOAD}."
        )
    if not survey.urdf_text:
        yield "nothing came on robot_description. Start robot_state_publisher, or remap the topic."


def _gain_problems(survey: Survey, moving: Sequence[str]) -> Iterator[str]:
    if not survey.uses_gains:
        return
    if problem := leftover_problem(survey):
        yield problem
    if unset := [joint for joint in moving if not survey.gains.get(gain(joint, "p"), 0) > 0]:
        proposed = "".join(f"\n  {joint}: {_first_gains(survey, joint)}" for joint in unset)
        yield (
            f"there is no `p` for {listing(unset)}. Leave such joints out with `init --joints`, or "
            f"start from these soft guesses, under `gains:` {RELOAD}:{proposed}"
        )
    for joint in [] if survey.humble else survey.joints:
        low, high = integral_clamp(survey.gains, joint)
        least = survey.parameters.get(gain(joint, "u_clamp_min"), -math.inf)
        most = survey.parameters.get(gain(joint, "u_clamp_max"), math.inf)
        if low > 0 or high < 0 or not least < most:
            yield f"{joint} has invalid clamps, so gains are skipped. Put 0 between min and max."


def _first_gains(survey: Survey, joint: str) -> str:
    """Under effort commands, the joint's full effort comes at an error of half a radian."""
    if survey.interface == "velocity":
        return "{p: 3.0, i: 0.0, d: 0.0, ff_velocity_scale: 1.0}"
    effort = survey.limits(joint).effort
    p = 2 * effort if effort < math.inf else 10.0
    return f"{{p: {p:.1f}, i: 0.0, d: {p / 20:.2f}}}"


def _parameter_problems(parameter: Parameter, survey: Survey) -> Iterator[str]:
    name, live = parameter.name, survey.parameters.get(parameter.name)
    if name.startswith("gains.") and survey.interface == "position":
        yield f"{name} does nothing under position commands. Run `init` to learn a correction."
        return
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


def _path_problems(survey: Survey, settings: ArmSettings, resumed: bool) -> Iterator[str]:
    path = settings.path()
    path = path.shifted(survey.turns(path))
    lowest, highest, speed = path.extent()
    allowed = per_joint(settings.limits.tracking_error, len(settings.joints))
    _, away = path.nearest(survey.pose, anywhere=resumed)
    sag, lag = np.abs(survey.sag), survey.lag(path)
    for j, joint in enumerate(settings.joints):
        limits = survey.limits(joint)
        if abs(away[j]) > settings.limits.start_distance:
            yield (
                f"{joint} is {abs(away[j]):.3g} from the motion's first pose, {path.start[j]:g}. "
                "Move the arm there, or run `init` again."
            )
        if lowest[j] <= limits.lower or highest[j] >= limits.upper:
            yield (
                f"{joint} would cross ±π, where its error could jump by 2π. Set "
                f"{gain(joint, 'angle_wraparound')}: true {RELOAD}."
                if survey.may_jump(joint)
                else f"{joint} would leave the URDF's range, {limits.lower:g} to {limits.upper:g}."
            )
        if speed[j] > limits.velocity:
            yield f"{joint} would pass the URDF's speed, {limits.velocity:g}. Slow it down."
        if allowed[j] >= survey.tolerance(joint):
            yield (
                f"the controller abandons a motion at an error of {survey.tolerance(joint):g} in "
                f"{joint}. Set limits.tracking_error below that."
            )
        if sag[j] > ROOM * allowed[j] and not survey.uses_gains:
            yield f"{joint} sags by {sag[j]:.2g} at rest. Raise limits.tracking_error."
        elif sag[j] > ROOM * allowed[j]:
            p = survey.gains.get(gain(joint, "p"), 0.0) * sag[j] / (0.4 * allowed[j])
            yield (
                f"{joint} sags by {sag[j]:.2g} at rest, and limits.tracking_error is "
                f"{allowed[j]:g}. Raise its `p` to about {p:.0f} with `d` to match, compensate "
                "gravity in the driver, or raise the limit."
            )
        elif lag[j] > ROOM * allowed[j]:
            yield (
                f"{joint} would lag by {lag[j]:.2g}, and limits.tracking_error is {allowed[j]:g}. "
                "Set its ff_velocity_scale to 1, raise motion.move_time, or raise the limit."
            )
