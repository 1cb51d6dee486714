"""The methods that put noise on the commands, on a linear plant."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.theory import linear_plant
from benchmarks.theory.checks import Check, mean, quotient
from benchmarks.theory.linear_plant import POLICY, SIGMA, LinearPlant, gains
from benchmarks.theory.probe import FROZEN, estimates, path
from wp_controller import Tuner

GAIN = np.array([0.0, -0.1])  # where the gradients are measured
STEPS, SEGMENT, DISTURBANCE = 10, 50, 0.1
UNBIASED: dict[str, dict[str, Any]] = {
    f"{credit}, {baseline}": {"credit": credit, "baseline": baseline}
    for credit in ("whole", "to_go")
    for baseline in ("none", "moving_average", "importance_sampled", "optimal")
} | {"to_go, critic": {"baseline": "critic"}}
BIASED: dict[str, dict[str, Any]] = {
    "whole, discount 0.9": {"credit": "whole", "discount": 0.9},
    "to_go, discount 0.9": {"discount": 0.9},
    "critic, trace_decay 0.9": {"credit": "critic", "trace_decay": 0.9},
    "critic, trace_decay 0": {"credit": "critic", "trace_decay": 0.0},
}


def measure(effort: float, seed: int) -> Iterator[Check]:
    rng = np.random.default_rng(seed)
    yield from episodic(effort, rng)
    yield from online(effort, rng)
    yield from learning(effort, rng)


def episodic(effort: float, rng: np.random.Generator) -> Iterator[Check]:
    """Estimates are in units of the exact gradient's length, along it and across it."""
    exact = linear_plant.exact_gradient(GAIN, STEPS)
    axes = np.array([exact, [-exact[1], exact[0]]]) / (exact @ exact)
    variances = {}
    for name, options in (UNBIASED | BIASED).items():
        tuner = _tuner("episodic_reinforce", rng, **FROZEN, **options)
        count = int((3000 if "importance" in name else 12000) * effort)
        along, across = axes @ estimates(tuner, LinearPlant(STEPS, rng), count, warm_up=50).T
        yield Check("along the gradient", name, *mean(along), "=" if name in UNBIASED else "~", 1)
        yield Check("across it", name, *mean(across), "=" if name in UNBIASED else "~", 0)
        variances[name] = mean((along - along.mean()) ** 2 + (across - across.mean()) ** 2)
    for name in list(variances)[1:]:
        share = quotient(variances[name], variances["whole, none"])
        claimed = name in ("whole, optimal", "to_go, none", "to_go, optimal", "to_go, critic")
        yield Check("variance, over that of whole, none", name, *share, "<" if claimed else "~", 1)


def online(effort: float, rng: np.random.Generator) -> Iterator[Check]:
    """The bias is the share of the exact gradient that the mean estimate lacks."""
    exact = linear_plant.online_mean(GAIN, 1.0, DISTURBANCE)
    axis, biases = exact / (exact @ exact), {}
    for decay in (0.3, 0.6, 0.8, 0.95):
        tuner = _tuner("online_reinforce", rng, **FROZEN, trace_decay=decay)
        plant = LinearPlant(SEGMENT, rng, DISTURBANCE)
        biases[decay] = mean(1 - estimates(tuner, plant, int(4000 * effort), warm_up=20) @ axis)
        predicted = 1 - float(linear_plant.online_mean(GAIN, decay, DISTURBANCE) @ axis)
        yield Check("bias of the online rule", decay, *biases[decay], "=", predicted)
    for short, long in pairwise(biases):
        share = quotient(biases[long], biases[short])
        yield Check("bias, over that of the shorter trace", f"{long} / {short}", *share, "<", 1)


def learning(effort: float, rng: np.random.Generator) -> Iterator[Check]:
    """800 trials in batches of 4, with each method's default step, baseline and safeguards."""
    best = linear_plant.riccati_cost()
    yield Check(
        "cost over Riccati's", "at the start", linear_plant.value(GAIN).trace() / best, 0, "~", 1
    )
    for method in ("lti_reinforce", "episodic_reinforce", "online_reinforce"):
        plant = LinearPlant(30, rng, DISTURBANCE * (method == "online_reinforce"))
        ends = [
            path(_tuner(method, rng, batch=4), plant, 800)[-1]
            for _ in range(max(1, int(6 * effort)))
        ]
        worst = max(linear_plant.value(gain).trace() for gain in ends) / best
        yield Check("cost over Riccati's, worst run", method, worst, 0, "≤", 1.05)


def _tuner(method: str, rng: np.random.Generator, **options: Any) -> Tuner:
    return Tuner(gains(GAIN), method, int(rng.integers(2**32)), POLICY, sigma=SIGMA, **options)
