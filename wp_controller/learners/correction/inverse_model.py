"""The general correction: the offset that makes the drives pass through a given state."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, smoothstep
from wp_controller.learners.correction import regression, terms
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.samples import TrainingSet, trust
from wp_controller.learners.correction.signals import derivatives, smooth
from wp_controller.learners.correction.terms import ACCELERATION, DIRECTION, POSITION, SPEED

CHUNK = 256  # ticks whose terms fit in the processor's cache
BATCH = 1 << 17  # positions whose states are held at once, unless one joint has more


@dataclass(frozen=True)
class InverseModel:
    """A weighted sum of terms for each joint, which fades away from the states of the trials."""

    dead_time: float  # s
    own: Array  # (own terms, joints)
    rigid: Array  # (joints, rigid-body terms of the largest block)
    low: Array  # (joints,), rad; the range of the trials
    high: Array
    peaks: Array  # (2, joints); their highest speed and acceleration

    @classmethod
    def empty(cls, joints: int) -> InverseModel:
        """A model that gives no offset."""
        size = max(len(body.scales) for _, body in terms.blocks(joints))
        own, rigid = np.zeros((len(terms.OWN_SCALES), joints)), np.zeros((joints, size))
        return cls(0.0, own, rigid, np.zeros(joints), np.zeros(joints), np.zeros((2, joints)))

    @classmethod
    def fit(cls, samples: TrainingSet) -> InverseModel:
        """Regress the offsets on the measured states, one joint at a time."""
        state = samples.state.astype(float)
        low, high = state[POSITION].min(axis=1), state[POSITION].max(axis=1)
        angle, precision = state[POSITION] - (low + high)[:, None] / 2, trust(state)
        in_trial = samples.age == np.unique(samples.age)[:, None]
        precision *= np.sqrt(_novelty(angle, in_trial))
        blank = cls.empty(len(low))
        own, rigid = blank.own, blank.rigid
        for block, body in terms.blocks(len(low)):
            shared = body.evaluate(angle[block], state[SPEED, block], state[ACCELERATION, block])
            scales, powers = _prior(body, len(in_trial))
            for j in range(block.start, block.stop):
                # Each trial has friction of its own, which must not be put down to its poses.
                x = np.concatenate([shared, state[1:, j], in_trial * state[DIRECTION, j]])
                y = samples.offset[j].astype(float)
                weights = regression.fit(x, y, precision[j], scales, powers)
                rigid[j, : len(shared)] = weights[: len(shared)]
                own[:, j] = weights[len(shared) : -len(in_trial)]
        peaks = np.abs(state[[SPEED, ACCELERATION]]).max(axis=-1)
        return cls(samples.dead_time, own, rigid, low, high, peaks)

    def at_rest(self, pose: Array) -> Array:
        """The offset that holds a pose. Both have shape (joints,), in rad."""
        column = pose[:, None]
        static, _ = self._rigid_body(column, np.zeros_like(column), np.zeros_like(column))
        return (self._nearness(column) * static)[:, 0]

    def offset(self, path: Array, period: float) -> Array:
        """The offset along a path. Both have shape (joints, ticks), in rad."""
        position, own = np.empty_like(path), np.empty_like(path)
        motion = np.empty((2, *path.shape), np.float32)
        evidence = np.empty((len(path), 1))
        batch = max(BATCH // path.shape[1], 1)
        for first in range(0, len(path), batch):
            joints = slice(first, first + batch)
            state = terms.state(path[joints], period, self.dead_time)
            position[joints] = state[POSITION]
            evidence[joints, 0] = self._evidence(state, joints)
            motion[:, joints] = evidence[joints] * state[[SPEED, ACCELERATION]]
            lead = state[POSITION] - smooth(path[joints], period)
            own[joints] = lead + np.einsum("kj,kjt->jt", self.own[:, joints], state[1:])
        offset, dynamic = self._rigid_body(position, *motion)
        dynamic += own
        dynamic *= evidence
        offset += dynamic
        offset *= self._nearness(position)
        return offset

    def update(self, error: Array, period: float, width: float) -> Array:
        """The change of offset that removes a small error, smoothed over `width` s.

        Both are in rad, with the shape (joints, ticks).
        """
        position, speed, acceleration = derivatives(error, period, self.dead_time, width, count=3)
        lag, inertia = np.maximum(self.own[:2, :, None], 0)
        return position + lag * speed + inertia * acceleration

    def _rigid_body(
        self, position: Array, speed: Array, acceleration: Array
    ) -> tuple[Array, Array]:
        """The static and the dynamic part of the rigid-body terms."""
        centre = (self.low + self.high)[:, None] / 2
        static, dynamic = np.empty_like(position), np.empty_like(position)
        for block, body in terms.blocks(len(position)):
            # Single precision halves the time, and is good to a ten-millionth of the offset.
            angle = position[block] - centre[block]
            motion = np.array([angle, speed[block], acceleration[block]], np.float32)
            weights = self.rigid[block, : len(body.scales)].astype(np.float32)
            for start in range(0, angle.shape[1], CHUNK):
                ticks = slice(start, start + CHUNK)
                x = body.evaluate(*motion[:, :, ticks])
                static[block, ticks] = weights[:, : body.static] @ x[: body.static]
                dynamic[block, ticks] = weights[:, body.static :] @ x[body.static :]
        return static, dynamic

    def _nearness(self, position: Array) -> Array:
        """From 1 near the poses of the trials to 0 far from them, shape (ticks,)."""
        near = np.ones(position.shape[1])
        furthest = np.maximum(self.low - position.min(axis=1), position.max(axis=1) - self.high)
        for j in np.flatnonzero(furthest > CONSTANTS.near):
            outside = np.maximum(self.low[j] - position[j], position[j] - self.high[j])
            near *= smoothstep((CONSTANTS.far - outside) / (CONSTANTS.far - CONSTANTS.near))
        return near

    def _evidence(self, state: Array, joints: slice) -> Array:
        """From 1 for a joint that was tried at this pace to 0 for one that was not: (joints,).

        It holds for the whole path, as a weight that changed with the speed would shake the arm.
        The state is that of `joints` alone.
        """
        peaks = np.abs(state[[SPEED, ACCELERATION]]).max(axis=-1)
        fastest = self.peaks.max(axis=1, keepdims=True)
        tried = np.minimum(CONSTANTS.pace_reach * self.peaks[:, joints], fastest)
        speed, acceleration = peaks / (tried + CONSTANTS.resolution)
        return smoothstep(2 - np.maximum(speed, np.sqrt(acceleration)) / CONSTANTS.fast)


def _novelty(angle: Array, in_trial: Array) -> Array:
    """Of the samples near each sample's pose, the share that are from its own trial: (samples,).

    Running a motion again brings new noise, but repeats the model's own errors. Counted wholly
    as new evidence, these would be fitted with large weights, at the cost of every other path.
    """
    square = np.sum(angle**2, axis=0)
    near = square[:, None] + square - 2 * angle.T @ angle < CONSTANTS.neighbourhood**2
    np.fill_diagonal(near, True)
    trial = in_trial.argmax(axis=0)
    return np.sum(near & (trial[:, None] == trial), axis=1) / near.sum(axis=1)


def _prior(body: terms.RigidBodyTerms, trials: int) -> tuple[Array, Array]:
    """Scales and powers for the rigid-body terms, a joint's own, and its friction in each trial."""
    wear = np.full(trials, CONSTANTS.weak * CONSTANTS.friction)
    scales = np.concatenate([body.scales, terms.OWN_SCALES, wear])
    (shared, relevances), own = body.powers.shape, len(terms.OWN_SCALES)
    powers = np.zeros((len(scales), relevances + own + 1))
    powers[:shared, :relevances] = body.powers
    powers[shared:-trials, relevances:-1] = np.eye(own)
    powers[-trials:, -1] = 1
    return scales, powers
