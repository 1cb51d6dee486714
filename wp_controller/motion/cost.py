"""Turns a recording into an Episode. It knows nothing of how the trial was run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.trial import Episode, Terms, scored
from wp_controller.motion.limits import per_joint
from wp_controller.motion.recorder import Recording
from wp_controller.motion.running_cost import RunningCost
from wp_controller.motion.settings import CostSettings

TRACKING_UNIT = 0.002  # rad RMS costs 1
ROUGHNESS_UNIT = 0.03  # this share of the shaking limit, RMS, costs 1
TRACE_POINTS = 150

Rates = dict[str, dict[str, Array]]  # group -> term -> its value at each sample


def score(
    recording: Recording,
    joints: Sequence[str],
    weights: CostSettings,
    running: RunningCost | None,
    scored_joints: Sequence[str] | None = None,
) -> Episode:
    """Each term is a mean over the trial: of the `running` cost, or else from the joint states."""
    times, trip = np.array(recording.times), recording.trip
    strain = dict(zip(joints, recording.strain.tolist(), strict=True))
    rates = (
        running.during(times)
        if running
        else _joint_rates(recording, joints, weights, scored_joints)
    )
    shares = np.diff(times) / (times[-1] - times[0] or 1.0)
    if trip:
        episode = Episode("tripped", strain=strain, blamed=trip.joint, reason=str(trip))
    elif rates is None:
        return Episode("invalid", reason="running costs are missing or NaN")
    else:
        terms: Terms = {
            group: {name: float(rate[1:] @ shares) for name, rate in named.items()}
            for group, named in rates.items()
        }
        episode = replace(scored(terms, strain), errors=_traces(recording, joints, scored_joints))
    if recording.actor and rates and shares.size:
        costs = sum(rate[1:] for named in rates.values() for rate in named.values()) * shares
        if np.isfinite(costs).all():
            return replace(episode, rollout=recording.actor.rollout(costs))
    return episode


def _joint_rates(
    recording: Recording, joints: Sequence[str], weights: CostSettings, only: Sequence[str] | None
) -> Rates:
    count = len(joints)
    tracking = (np.array(recording.errors) / TRACKING_UNIT) ** 2
    velocity, effort = (np.array(recording.shaking) / ROUGHNESS_UNIT).transpose(1, 0, 2) ** 2
    roughness = np.where(effort.any(axis=0), effort, velocity)
    tracking *= per_joint(weights.tracking, count)
    roughness *= per_joint(weights.roughness, count)
    return {
        joint: {"tracking": tracking[:, j], "roughness": roughness[:, j]}
        for j, joint in enumerate(joints)
        if only is None or joint in only
    }


def _traces(
    recording: Recording, joints: Sequence[str], only: Sequence[str] | None
) -> dict[str, list[float]]:
    times = recording.times
    even = np.linspace(times[0], times[-1], TRACE_POINTS)
    columns = zip(joints, np.array(recording.errors).T, strict=True)
    return {
        joint: np.interp(even, times, errors).round(6).tolist()
        for joint, errors in columns
        if only is None or joint in only
    }
