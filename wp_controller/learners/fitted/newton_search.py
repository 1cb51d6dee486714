"""The search for many parameters with one cost: Newton steps on a sum-of-exponentials model.

Distances are in reaches, and costs in logs. The constants were fitted on simulated arms.
"""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.core.snapshot import fields
from wp_controller.learners.cautious.credit_assignment import CreditAssignment, Reading
from wp_controller.learners.cautious.search import Search
from wp_controller.learners.fitted.log_scale import log_costs
from wp_controller.learners.fitted.sum_of_exponentials import Posterior, SumOfExponentials

WINDOW = 48  # trials

# Standard deviations of a log cost about the model.
NOISE = 0.0377
FAR = 0.0711  # per reach from the centre, RMS
HIGH = 0.46  # per log of its cost over the lowest

RADIUS = 0.363  # the centre's longest step
RADIUS_SLOPE = 0.113  # its growth with the slope of the log cost
NEWTON = 2.7  # radii, for a Newton step of one reach
DAMPING = 0.728  # added to each curvature, as in Levenberg-Marquardt
UP = 0.0169  # slope that is credited to raising any gain
BLEND = 0.058  # trials that cost within about this of the lowest are averaged into the result

PROBE = 0.186  # the RMS of a perturbation of the centre
PROBE_SLOPE = 0.0611  # its growth with the slope of the log cost
PROBE_UP = 0.389  # the first probe's lean towards higher gains
EVENNESS = 0.22  # the power to which uncertainties are raised, so that all slopes are probed
JITTER = 0.122  # the RMS of the noise that is added to its direction
SETTLING = 0.0344  # how fast it shrinks, per trial

TRIP = 0.288  # a trip reads as this much above the last cost
SHRINK = 0.323  # how much a trip lowers the log of the trust, which scales both steps
REGAIN = 0.295  # share of the lost trust that a completed trial brings back


class NewtonSearch(Search):
    """Moves a centre down the model, and probes around it where the slopes are least known."""

    PATIENCE = 2
    SAVED = Search.SAVED | fields(
        "model", "centre", "origin", "points", "costs", "ran", "trust", "trials", haven="best_trial"
    )

    def __init__(self, space: Space, credit: CreditAssignment, rng: np.random.Generator) -> None:
        super().__init__(space, credit, rng)
        self._crowd = np.bincount(self._kinds).max()  # each of so many alike has a small share
        self.model = SumOfExponentials(self._kinds, 1.0 * self._gains)

    def begin(self, x: Array, reading: Reading) -> Array:
        self.best = self.centre = self.best_trial = self.origin = x
        self.points, self.costs = x[None], np.array([reading.terms.sum()])
        self.ran = np.ones(1, bool)
        self.trust, self.trials = 1.0, 1
        self.model.forget()
        signs = self._rng.choice([-1.0, 1.0], x.size)
        return self._inward(x, PROBE * signs + PROBE_UP * self._gains)

    def completed(self, x: Array, reading: Reading) -> Array:
        self.trust += REGAIN * (1 - self.trust)
        return self._plan(self._fit(x, reading.terms.sum(), ran=True))

    def tripped(self, x: Array, blame: Array) -> Array:
        self.trust *= np.exp(-SHRINK)
        self.centre = self.best_trial
        return self._plan(self._fit(x, self.costs[-1], ran=False))

    def _fit(self, x: Array, cost: float, ran: bool) -> Posterior:
        self.trials += 1
        self.points = np.vstack([self.points, x])[-WINDOW:]
        self.costs = np.append(self.costs, cost)[-WINDOW:]
        self.ran = np.append(self.ran, ran)[-WINDOW:]
        logs = log_costs(self.costs) + TRIP * ~self.ran
        noise = NOISE**2 + FAR**2 * ((self.points - self.centre) ** 2).mean(axis=1)
        noise += (HIGH * (logs - logs.min())) ** 2
        fit = self.model.fit(self.points - self.origin, logs, noise)
        scores = np.where(self.ran, (fit.logs + logs) / 2, np.inf)
        self.best_trial = self.points[scores.argmin()]
        weights = np.exp((scores.min() - scores) / BLEND)
        self.best = weights @ self.points / weights.sum()  # the centre itself has never run
        return fit

    def _plan(self, fit: Posterior) -> Array:
        slopes, curvatures = self.model.derivatives(self.centre - self.origin)
        steepness = min(float(np.linalg.norm(np.bincount(self._kinds, slopes))), 3.0)
        newton = (UP * self._gains - self._crowd * slopes) / (self._crowd * curvatures + DAMPING)
        radius = self.trust * (RADIUS + RADIUS_SLOPE * steepness)
        self.centre = self._bounded(self.centre + radius * np.clip(NEWTON * newton, -1, 1))
        size = self.trust * (PROBE + PROBE_SLOPE * steepness)
        x = self.centre + size * self._probe(fit) / (1 + SETTLING * min(self.trials, 80))
        last = self.points[-1] if self.ran[-1] else self.best_trial
        return np.clip(x, last - 1, last + 1)

    def _probe(self, fit: Posterior) -> Array:
        """Two steps of power iteration turn random signs towards the most uncertain slopes."""
        probe = self._rng.choice([-1.0, 1.0], self.centre.size)
        for _ in range(2):
            product = self.model.slope_covariance(fit, self.centre - self.origin, probe)
            probe = _unit_rms(np.sign(product) * np.abs(product) ** EVENNESS)
            probe = _unit_rms(probe + JITTER * self._rng.standard_normal(probe.size))
        return probe


def _unit_rms(vector: Array) -> Array:
    return vector / (np.sqrt(np.mean(vector**2)) or 1.0)
