"""Turns a requested trajectory into a corrected one that starts at the controller's reference."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.serving.controller import Controller
from wp_controller.serving.offsets import Offsets
from wp_controller.serving.state import ArmState
from wp_controller.serving.trajectory import LINEAR, QUINTIC, Request, SplineTrajectory

LONGEST = 300.0  # s from now, by which a goal must end
PERIOD = 0.01  # s between the samples of the offset, and between points that are joined by lines
SPACING = 0.02  # s between points with velocities, and between the samples of a long path
LONG = 15.0  # s from which a path counts as long
SOON = 0.02  # s; a first point that comes sooner counts as the start
JUMP = 0.25  # rad between the arm and the start of a path, beyond which a step is what was asked
STILL = 1e-6  # rad within which a path counts as resting
SLOWEST = 0.1  # of full speed; a paused arm gets the correction for this
RUN_UP = 0.5  # s of made-up past, so that a moving arm is not corrected for a sudden start
AGREES = 1e-3  # rad between the reference and a plan that the controller follows
# MoveIt allows 0.5 s more than a trajectory's duration, and the result takes some of that.
LEAD_IN = 0.25  # s at most of rest before the path
TAIL = 0.06  # s of rest after it, in which the offset tapers
BLEND = (0.1, 0.35)  # s, the shortest and the longest from the old reference to the new command
BLEND_ACCELERATION = 10.0  # rad/s²


class Uncorrected(Exception):
    """Why a request is passed on as it is, for the controller to judge."""


@dataclass(frozen=True)
class Plan:
    """A path and its corrected command, both on the time axis of the command."""

    path: SplineTrajectory  # in the same turn as the reference
    command: Request
    offset: CubicSpline  # command minus path, in rad
    speed: float  # the speed slider that it was made for
    origin: float  # s; when the request's own time is 0
    turns: Array  # (joints,), rad; the request minus `path`

    def offset_at(self, time: float, reference: Array) -> Array | None:
        """The offset and two derivatives, shape (3, joints), at `time` (s).

        None unless `reference`, shape (joints,), shows that the controller follows this plan.
        """
        time = min(max(time, 0.0), self.command.trajectory.end)
        offset = np.array([self.offset(time, order) for order in range(3)])
        off_plan = self.path.positions(time) + offset[0] - reference
        return offset if np.abs(off_plan).max() < AGREES else None


class Planner:
    """Makes Plans. It remembers nothing: the controller's state says where each has to start."""

    def __init__(self, offsets: Offsets, controller: Controller) -> None:
        self._offsets = offsets
        self._controller = controller

    def plan(self, request: Request, state: ArmState, may_wait: bool = True) -> Plan:
        """The corrected command for a request, starting from the controller's `state`.

        Args:
            may_wait: Whether an arm at rest may wait a moment, so that its command can lead.

        Raises:
            Uncorrected: The request is to be passed on as it is.
            BadInput: It must not be passed on.
        """
        if reason := self._controller.refusal(request, state):
            raise Uncorrected(reason)
        origin = (request.stamp - state.stamp) / 1e9 if request.stamp else 0.0
        if origin + request.trajectory.end > LONGEST:
            raise BadInput(f"it ends more than {LONGEST:g} s from now")
        path, turns = self._path(request, state, origin)
        if np.abs(path.positions(0.0) - state.measured).max() > JUMP:
            raise Uncorrected(f"it starts over {JUMP} rad from where the arm is")
        plan = self._follow(path, state, may_wait and not (state.moving or request.stamp))
        command = replace(plan.command, stamp=state.stamp) if request.stamp else plan.command
        return replace(plan, command=command, origin=plan.origin + origin, turns=turns)

    def rescaled(self, plan: Plan, state: ArmState) -> Plan:
        """The rest of a plan that the controller follows, for the speed slider of `state`."""
        rest = self._follow(plan.path.delayed(-state.time), state, wait=False)
        return replace(rest, origin=plan.origin - state.time, turns=plan.turns)

    def hold(self, cancelled: Plan, state: ArmState) -> Request:
        """Holds the pose at which a plan was cancelled, with the offset that carries the weight.

        Once the controller holds that pose without the offset, the measured one has begun to sink.
        """
        running = state.moving or cancelled.offset_at(state.time, state.reference[0]) is not None
        pose = state.measured if running else state.reference[0]
        knots = np.zeros((3, 1, len(pose)))
        knots[0] = pose + self._offsets.at_rest(pose)
        return Request(
            self._controller.joints, SplineTrajectory(np.zeros(1), knots, np.array([LINEAR]))
        )

    def _path(
        self, request: Request, state: ArmState, origin: float
    ) -> tuple[SplineTrajectory, Array]:
        """The path of all joints from now on, and the whole turns that were taken off it."""
        given, (reference, velocity) = request.trajectory, state.reference
        columns = [self._controller.joints.index(joint) for joint in request.joints]
        knots = np.zeros((3, len(given.times), len(reference)))
        knots[0] = reference - self._offsets.at_rest(state.measured)  # of joints that are left out
        knots[:, :, columns] = given.knots
        path = SplineTrajectory(given.times + origin, knots, given.fields)
        passed = max(int(np.searchsorted(path.times, 0.0)) - 1, 0)
        turns = self._controller.turns(knots[0, passed] - reference)
        path = path.moved(-turns)
        start = path.knots[:, 0].copy()
        if path.times[0] >= SOON:
            start[1:] = 0
            start[0, columns] = state.measured[columns]
            start[1, columns] = state.moving * velocity[columns]
        else:
            start[0] -= path.times[0] * start[1]
        return (path.starting_from(start) if path.times[0] > 1e-6 else path), turns

    def _follow(self, path: SplineTrajectory, state: ArmState, wait: bool) -> Plan:
        period = PERIOD if path.end <= LONG else SPACING
        speed = max(state.speed, SLOWEST)
        wanted = path.positions(period * np.arange(max(round(path.end / period), 0) + 1))
        lead_in = 0  # ticks
        repeated = not state.moving and self._offsets.is_repeated(wanted, period / speed)
        if wait and not repeated:
            lead = math.ceil(min(self._offsets.lead, LEAD_IN) * speed / period)
            resting = np.abs(wanted[1 : lead + 1] - wanted[0]).max(axis=1, initial=0) < STILL
            lead_in = lead - int(resting.cumprod().sum())
        path = path.delayed(lead_in * period) if lead_in else path
        times = period * np.arange(math.ceil(max(path.end + TAIL, BLEND[1]) / period) + 1)
        padded = path.positions(times)
        if repeated:  # it is recognised by its duration too, so it cannot be padded
            offset = self._offsets.along(wanted, period / speed)
            offset = offset.take(np.arange(len(times)), axis=0, mode="clip")
        else:
            past = _run_up(path, period) if state.moving else padded[:0]
            offset = self._offsets.along(np.vstack([past, padded]), period / speed)[len(past) :]

        blend = _blend(padded[:3] + offset[:3], period, state)
        offset = self._within_limits(padded, offset + blend.positions(times), state)
        count = math.ceil(max(path.end + TAIL, blend.end) / period) + 1
        ends = ("not-a-knot" if state.moving else "clamped", "clamped")
        spline = CubicSpline(times[:count], offset[:count], bc_type=ends)
        # With the stamp of the state that it starts from, a command is joined where the old one
        # has got to. The controller does not scale that time, so a slow arm is better off without.
        stamp = state.stamp if state.moving and state.speed > 0.5 else 0
        command = Request(self._controller.joints, _command(path, spline), stamp)
        return Plan(path, command, spline, state.speed, lead_in * period, 0 * state.measured)

    def _within_limits(self, path: Array, offset: Array, state: ArmState) -> Array:
        """The command goes past a joint limit no further than the path or the reference does."""
        lower = np.minimum(np.minimum(self._controller.lower, state.reference[0]), path)
        upper = np.maximum(np.maximum(self._controller.upper, state.reference[0]), path)
        return np.clip(offset, lower - path, upper - path)


def _run_up(path: SplineTrajectory, period: float) -> Array:
    """The ticks before time 0 of a gentle start from rest, up to the path's first velocity."""
    times = period * np.arange(-round(RUN_UP / period), 0)
    travel = (times + RUN_UP / math.pi * np.sin(math.pi * times / RUN_UP)) / 2
    now, soon = path.positions(np.array([0.0, SOON]))
    return now + travel[:, None] * (soon - now) / SOON


def _blend(command: Array, period: float, state: ArmState) -> SplineTrajectory:
    """A quintic from the gap between the reference and a command's first three ticks, to zero."""
    knots = np.zeros((3, 2, command.shape[1]))
    knots[0, 0] = state.reference[0] - command[0]
    if state.moving:
        knots[1, 0] = state.reference[1] - np.array([-1.5, 2, -0.5]) @ command / period
    distance, velocity = np.abs(knots[:2, 0]).max(axis=1) / BLEND_ACCELERATION
    duration = np.clip(max(math.sqrt(5.8 * distance), 4 * velocity), *BLEND)  # the quintic's peaks
    return SplineTrajectory(np.array([0.0, duration]), knots, np.full(2, QUINTIC))


def _command(path: SplineTrajectory, offset: CubicSpline) -> SplineTrajectory:
    """The path's own points and fields, which keep its shape, and more where those are sparse."""
    fields, end = path.fields.min(), offset.x[-1]
    own = np.r_[0.0, path.times[path.times > 1e-4], end]
    parts = np.ceil(np.diff(own) / (PERIOD if fields == LINEAR else SPACING) - 0.01).clip(1)
    times = np.interp(np.arange(parts.sum() + 1), np.r_[0, parts.cumsum()], own)
    knots = path.sample(times) + [offset(times, order) for order in range(3)]
    knots[fields:] = 0
    knots[1:, -1] = 0
    return SplineTrajectory(times, knots, np.full(len(times), fields))
