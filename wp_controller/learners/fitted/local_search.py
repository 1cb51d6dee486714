"""The search for small groups: a trust region for each, on surfaces fitted to recent trials.

Distances are in reaches, and costs in logs. The constants were fitted on simulated arms.
"""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.learners.cautious.credit_assignment import CreditAssignment, Reading, imbalance
from wp_controller.learners.cautious.search import Search
from wp_controller.learners.fitted.rows import Rows
from wp_controller.learners.fitted.surface import Surface
from wp_controller.learners.fitted.trial_window import TrialWindow, log_total, readings_of

CANDIDATES = 48  # random points of each group's trust region, of which the best runs
SHELLS = np.minimum(np.linspace(0, 2, CANDIDATES), 1)[:, None]  # half lie on the region's edge

# The first perturbation, and the radius of the trust region.
PROBE = 0.09  # the size of the first perturbation
PROBE_IMBALANCE = 0.004  # its growth with the square of the terms' `imbalance`
PROBE_UP = 1.5  # its lean towards higher gains
RADIUS = 0.176  # on level ground
RADIUS_SLOPE = 0.068  # its growth with the slope of the log cost
RADIUS_IMBALANCE = 0.043  # its growth with that slope times the imbalance
SETTLING = 0.067  # how fast it shrinks, per trial
WORTH = 0.77  # it grows as this power of a group's cost over the mean of all groups
WORTH_MOST = 2.0  # the largest such ratio that counts

# What a point scores besides its cost.
STRAIN = 0.27  # per log of its strain
RISING = 0.1  # per multiple of the lowest recent strain
LIMIT = 0.65  # per cube of its strain
EXPLORATION = 1.83  # per standard deviation of the surface, as a bonus
RISK = 1.64  # per variance
BLEND = 0.048  # trials that score within about this of the best are averaged into the result

# Parameters that show little effect.
IDLE_SLOPE = 1.26  # at this slope a parameter is half idle
IDLE_RATE = 0.58  # share of the newest trial in that judgement
IDLE_POOL = 0.27  # weight of the slopes of its kind
IDLE_METRIC = 0.27  # the weight of an idle parameter in a distance
UP = 0.041  # bonus per reach for raising any gain,
IDLE_UP = 0.115  # and an idle one besides

# Trips, and readings far above the forecast.
TRIP_ALL = 0.67  # a trip reads as this much more log strain in every group,
TRIP_BLAMED = 1.2  # and in the blamed one besides
SHRINK_TRIP = 0.6  # how much a trip lowers the log of the trust, which scales the radius
SHRINK_SURPRISE = 0.2  # the same, for each log by which a reading is above its forecast
SURPRISE = 0.49  # a smaller one is noise
REGAIN = 0.05  # share of the lost trust that a completed trial brings back


class LocalSearch(Search):
    """Each group steps from its anchor, the completed trial that scores best once smoothed."""

    PATIENCE = 6
    SAVED = Search.SAVED | fields("anchor", "trials", "expected", "trust", "idle", history="window")

    def __init__(self, space: Space, credit: CreditAssignment, rng: np.random.Generator) -> None:
        super().__init__(space, credit, rng)
        rows = self._rows = Rows(credit)
        self._of_kind = rows.of(np.eye(self._kinds.max() + 1)[self._kinds])
        self._low, self._high = rows.of(self._lower)[:, None], rows.of(self._upper)[:, None]
        self._is_gain = rows.of(1.0 * self._gains)
        self.window = TrialWindow()

    def begin(self, x: Array, reading: Reading) -> Array:
        self.best, self.anchor, self.trials = x, self._rows.of(x), 1
        self.expected = readings_of(reading)  # of the next trial
        self.window.begin(self.anchor, self.expected)
        self.trust, self.idle = np.ones(len(self.anchor)), np.zeros(self.anchor.shape)
        size = min(0.25, PROBE + PROBE_IMBALANCE * imbalance(reading.terms).mean() ** 2)
        step = size * (self._rows.directions(1, self._rng)[:, 0] + PROBE_UP * self._is_gain)
        return self._inward(x, self._rows.flat(step))

    def completed(self, x: Array, reading: Reading) -> Array:
        self.window.add(self._rows.of(x), readings_of(reading), completed=True)
        self.trust = self.trust + REGAIN * (1 - self.trust)
        if self.trials > 2:  # a term that leaps up is the last warning before a cliff
            surprise = self.window.surprise(self.expected)
            self._distrust(SHRINK_SURPRISE * np.clip(surprise - SURPRISE, 0, 1))
        return self._plan()

    def tripped(self, x: Array, blame: Array) -> Array:
        """Joints are coupled, so the one that shook may not be the cause: all grow wary."""
        readings = self.expected.copy()
        readings[:, -1] += TRIP_ALL + TRIP_BLAMED * blame
        self.window.add(self._rows.of(x), readings, completed=False)
        self._distrust(SHRINK_TRIP)
        return self._plan()

    def _distrust(self, logs: Array | float) -> None:
        self.trust = np.maximum(self.trust * np.exp(-logs), 0.1)

    def _plan(self) -> Array:
        self.trials += 1
        metric = 1 - (1 - IDLE_METRIC) * self.idle
        surface = self.window.fit(self.anchor, metric, self._of_kind)
        logs = self._move_anchor(surface)
        slopes = surface.slopes(self.anchor)[:, :-1] * self._rows.filled[:, None]
        x = self._choose(surface, self._radius(logs[:, :-1], slopes)[:, None] / metric)
        self._track_idle(slopes)
        return self._rows.flat(x)

    def _move_anchor(self, surface: Surface) -> Array:
        """Sets the anchor and the result. Returns the smoothed log readings at the anchor."""
        points = self.window.points
        scores = self._score(surface.smoothed, points, IDLE_UP / 2)
        scores[:, ~self.window.completed] = np.inf
        weights = np.exp((scores.min(axis=1, keepdims=True) - scores) / BLEND)[..., None]
        self.best = self._rows.flat((weights * points).sum(axis=1) / weights.sum(axis=1))
        groups, chosen = np.arange(len(points)), scores.argmin(axis=1)
        self.anchor = points[groups, chosen]
        return surface.smoothed[groups, :, chosen]

    def _radius(self, log_terms: Array, slopes: Array) -> Array:
        """Long on a steep slope where one term dominates, since the optimum is then far away.

        Short for a group with little of the cost: it has little to win, and can trip all the same.
        """
        terms = np.exp(log_terms - log_terms.max())
        cost = terms.sum(axis=1)
        slope = np.linalg.norm((terms[..., None] * slopes).sum(axis=1), axis=1) / cost
        radius = RADIUS + np.minimum(slope, 3) * (
            RADIUS_SLOPE + RADIUS_IMBALANCE * imbalance(terms)
        )
        worth = np.clip(cost / cost.mean(), 0.3, WORTH_MOST) ** (WORTH * min(1, self.trials / 10))
        return radius * worth * self.trust / (1 + SETTLING * min(self.trials, 50))

    def _choose(self, surface: Surface, radii: Array) -> Array:
        """Minimise a lower confidence bound, with a penalty on variance, over random points.

        Args:
            radii: Trust-region radii in reaches, shape (groups, parameters).
        """
        steps = self._rows.directions(CANDIDATES, self._rng) * SHELLS * radii[:, None]
        x = np.clip(self.anchor[:, None] + np.clip(steps, -1, 1), self._low, self._high)
        logs, deviation = surface.predict(x)
        scores = self._score(logs, x, IDLE_UP) - EXPLORATION * deviation + RISK * deviation**2
        groups, chosen = np.arange(len(x)), scores.argmin(axis=1)
        self.expected = self.window.from_logs(logs[groups, :, chosen])
        return x[groups, chosen]

    def _score(self, logs: Array, x: Array, idle_up: float) -> Array:
        """Lower is better. The price on strain keeps a margin from instability.

        A gain with no effect is too small to matter, as `i` is until it has grown a hundredfold.
        Only raising it can show whether it helps, so that earns a bonus.
        """
        strain, lowest = logs[:, -1], self.window.readings[:, -1].min(axis=1, keepdims=True)
        hazard = STRAIN * strain + RISING * np.exp(strain - lowest)
        hazard += LIMIT * np.exp(3 * np.minimum(strain, 0))
        bonus = self._is_gain * (UP + idle_up * self.idle**2)
        return log_total(logs) + hazard - (x @ bonus[..., None])[..., 0]

    def _track_idle(self, slopes: Array) -> None:
        """How little each parameter moves its terms, from 0 to 1. The idle take longer steps."""
        effect = (slopes**2).sum(axis=1)
        by_kind = np.einsum("gp,gpk->k", effect, self._of_kind) / np.bincount(self._kinds)
        effect += IDLE_POOL * (self._of_kind @ by_kind - effect)
        self.idle = self.idle + IDLE_RATE * (1 / (1 + effect / IDLE_SLOPE**2) - self.idle)
