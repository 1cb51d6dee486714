"""Finds the gains with the lowest predicted cost that keep the margins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wp_controller.core.arrays import Array, Indices, Mask
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.cost_model import CostModel
from wp_controller.learners.frequency_response.loop import FEED_FORWARD, D, I, P
from wp_controller.learners.frequency_response.requirement import Requirement
from wp_controller.learners.frequency_response.stability import Poles
from wp_controller.learners.frequency_response.tunables import Tunables

SPARE = 0.001  # of damping ratio, which keeps a step that is a little off on the stable side
SHORTFALL_PRICE = 30.0  # in log cost, of a unit of damping ratio: above what damping ever costs
STIFFNESS = 1e6  # of the quadratic penalty that holds a step to its constraints
TOLERANCE = 2e-3  # of the log cost
MOST_ITERATIONS = 30  # steps from one start, which bounds its time
STEP_WORK = 5  # the rest of a step takes about as long as this many tests of stability
LEAST_INTEGRAL = 0.5  # 1/s, i over p at a start: at 0 the cost of sag has no slope in i
SPREAD = 0.5  # in log d, of the starts elsewhere
FLIP = 0.1  # share of the cost, up to which a start elsewhere may be worse


class Design:
    """Sequential quadratic programming from several starts, on the poles' damping as constraints.

    It works on the parameters' values, within `bounds` of the shape (2, parameters).
    """

    def __init__(
        self, tunables: Tunables, model: CostModel, requirement: Requirement, bounds: Array
    ) -> None:
        self._tunables = tunables
        self._model = model
        self._requirement = requirement
        self._arm = requirement.plant.response.model
        self._lower, self._upper = bounds
        self._cases = requirement.cases
        self._active = self._cases[:, 0] < requirement.plant.lasting  # others join as they fail
        self._work = 0

    def solve(self, values: Array, rng: np.random.Generator) -> Array:
        """The best values near these, or clearly better ones elsewhere, shape (parameters,).

        Margins that the bounds rule out are met in part.
        """
        self._active |= self._worst(values, 2 * SPARE)
        for share in (1, 0.75, 0.5, 0.25, 0):
            self._requirement = replace(self._requirement, share=share)
            if best := self._in_every_case(values, np.inf):
                break
        else:
            return values
        while self._work < CONSTANTS.work:
            to_beat = best[0] - CONSTANTS.worthwhile / 2
            best = self._in_every_case(self._elsewhere(best[1], rng), to_beat) or best
        return best[1]

    def _elsewhere(self, values: Array, rng: np.random.Generator) -> Array:
        """A start in another valley.

        Against friction, integral action is best off or strong. Coupled joints can share out
        their damping in several ways.
        """
        gains = self._tunables.gains(values)
        cost, start = self._model.cost(gains), gains.copy()
        for j in np.flatnonzero(self._tunables.sets[:, I].any(axis=1)):
            p, i, d, _ = gains[j]
            corner = min(p / (d + self._arm.damping[j] + 1e-9), 0.5 / self._latency)  # rad/s
            flipped = gains.copy()
            strong = (0.7 * p, 0.7 * p * corner * rng.uniform(0.25, 0.6), 1.2 * d)
            flipped[j, :FEED_FORWARD] = strong if i < 3 * p else (1.3 * p, 0, d)
            self._work += 1
            if self._model.cost(flipped) < cost * (1 + rng.uniform(0, FLIP)):
                start[j] = flipped[j]
        start[:, D] *= np.exp(SPREAD * rng.standard_normal(len(gains)))
        return self._tunables.pick(start)

    @property
    def _latency(self) -> float:
        return self._arm.latency.sum() + self._requirement.plant.loop.period / 2

    def _in_every_case(self, values: Array, to_beat: float) -> tuple[float, Array] | None:
        """Solves for the active cases, and adds others for as long as the answer fails in them."""
        while (start := self._stable_start(values)) is not None:
            merit, values = self._descend(start, self._cases[self._active])
            if merit >= to_beat:
                break
            failing = self._worst(values, 0) & ~self._active
            if not failing.any():
                return merit, values
            self._active |= failing
        return None

    def _worst(self, values: Array, enough: float) -> Mask:
        """For each test, the case whose poles lack most damping, if any does."""
        found = self._poles(values, self._cases)
        shortfall = abs(found.unstable).astype(float)
        np.add.at(shortfall, found.case, np.maximum(enough - found.damping, 0))
        by_test = shortfall.reshape(self._cases[-1] + 1)
        return ((by_test == by_test.max(axis=0)) & (by_test > 0)).ravel()

    def _stable_start(self, values: Array) -> Array | None:
        """These values, or ever slower and better damped ones, or else critically damped loops."""
        gains = self._tunables.gains(values)
        gains[:, I] = np.maximum(gains[:, I], LEAST_INTEGRAL * gains[:, P])
        starts = [
            gains * slower ** np.array([2, 4, 0.5, 0]) for slower in (1, 0.97, 0.9, 0.75, 0.5)
        ]
        inertia = 1 / np.diag(np.linalg.inv(self._arm.mass + np.diag(self._arm.motor)))
        for omega in 0.5 ** np.arange(2, 9) / self._latency:
            d = inertia * omega
            p = (d + self._arm.damping) * omega / 4
            starts.append(np.column_stack([p, 0 * p, d, gains[:, FEED_FORWARD]]))
        for table in starts:
            start = np.clip(self._tunables.pick(table), self._lower, self._upper)
            if not self._poles(start, self._cases[self._active]).unstable.any():
                return start
        return None

    def _descend(self, values: Array, cases: Indices) -> tuple[float, Array]:
        """Steps within a trust region. Returns the last stable point, after its merit."""
        merit, found = self._merit(values, cases)
        stable, radius, identity = (merit, values), 1.0, np.eye(values.size)
        # In log gain, Gauss-Newton sees half the curvature of a cost that goes as a power.
        stretch = np.where(self._tunables.sets[:, FEED_FORWARD].any(axis=0), 1, np.sqrt(2))
        for _ in range(MOST_ITERATIONS):
            sizes = self._sizes(values)
            chain = self._tunables.sets.reshape(-1, values.size) * sizes
            cost, gradient, hessian = self._model.quadratic(self._tunables.gains(values))
            gradient = gradient @ chain / cost
            hessian = (chain * stretch).T @ hessian @ (chain * stretch) / cost
            slopes = found.slopes.reshape(-1, len(chain)) @ chain
            rows = np.vstack([slopes, identity, -identity])
            down = -np.log(np.maximum(1 + (self._lower - values) / sizes, 1e-3))
            up = np.log1p((self._upper - values) / sizes)
            room = np.concatenate([found.damping - SPARE, down, up])
            bending = abs(gradient) / 2 + abs(slopes).max(axis=0, initial=0) + TOLERANCE
            for attempt in range(5):
                step = _penalised_step(gradient, hessian + np.diag(bending / radius), room, rows)
                step /= max(abs(step).max() / radius, 1)
                trial = np.clip(values + sizes * np.expm1(step), self._lower, self._upper)
                after, there = self._merit(trial, cases)
                if after < merit:
                    break
                # Poles that the step has brought near become constraints on the next attempt.
                cuts = there.slopes.reshape(-1, len(chain)) @ chain * np.exp(step)
                spare = np.maximum(there.damping - SPARE - cuts @ step, 0)
                rows, room = np.vstack([rows, cuts]), np.concatenate([room, spare])
                radius /= 2 if attempt or after == np.inf else 1
            else:
                break
            gain, merit, values, found = merit - after, after, trial, there
            radius = min(radius * (1 if attempt else 2), 2)
            if not found.unstable.any():
                stable = merit, values
                if gain < TOLERANCE or self._work > 2 * CONSTANTS.work:
                    break
        return stable

    def _sizes(self, values: Array) -> Array:
        """What a step of 1 is for each parameter: its own size, plus the size at which it acts."""
        gains, omega = self._tunables.gains(values), 2 * np.pi * CONSTANTS.lowest_frequency
        acting = gains[:, P, None] * np.array([0, omega / 4, 0.02 / omega, 0])
        acting[:, FEED_FORWARD] = 1 + gains[:, D]
        least = 1e-6 * (self._upper - self._lower) + 1e-12
        return abs(values) + self._tunables.pick(acting) + least

    def _merit(self, values: Array, cases: Indices) -> tuple[float, Poles]:
        """The log of the cost, plus a price on any damping that is lacking."""
        found = self._poles(values, cases)
        self._work += STEP_WORK
        if not found.accounted_for:
            return np.inf, found
        cost = self._model.cost(self._tunables.gains(values))
        return np.log(cost) + SHORTFALL_PRICE * np.max(SPARE - found.damping, initial=0), found

    def _poles(self, values: Array, cases: Indices) -> Poles:
        self._work += len(cases)
        return self._requirement.poles(self._tunables.gains(values), cases)


def _penalised_step(gradient: Array, hessian: Array, room: Array, rows: Array) -> Array:
    """Minimises a quadratic plus a penalty on `room + rows @ step` below 0, through its dual."""
    from scipy.optimize import nnls  # slow to import, and most commands do without

    root, give = np.linalg.inv(np.linalg.cholesky(hessian)), STIFFNESS**-0.5
    matrix = np.vstack([root @ rows.T, give * np.eye(len(rows))])
    target = np.concatenate([root @ gradient, -room / give])
    forces, _ = nnls(matrix, target, maxiter=100 * len(rows))
    return root.T @ root @ (rows.T @ forces - gradient)
