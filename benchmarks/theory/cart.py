"""The REINFORCE recipe of docs/policies.md, on a cart under the direct rig's own control law.

Run `python -m benchmarks.theory.cart [SEEDS]` for the table on that page.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wp_controller.core.trial import Episode, Trial
from wp_controller.motion.sample import Sample
from wp_controller.policies import Policy
from wp_controller.rigs.direct.runner import Runner
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.schema.loader import load
from wp_controller.tuning.loop import make_tuner
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.validation import pairs

CONFIG = Path(__file__).parents[2] / "config/cart.yaml"
SUBSTEPS = 2
FIRST_SEED = 100  # the recipe was chosen on lower ones


@dataclass(frozen=True)
class Cart:
    """A mass on a rail. A command takes effect one period late."""

    mass: float = 5.0  # kg
    damping: float = 4.0  # N s/m
    friction: float = 0.5  # N
    stiffness: float = 0.0  # N/m, of a spring that pulls it to 0
    period: float = 0.02  # s
    noise: float = 1e-4  # m in a position; a velocity has ten times as many m/s


class CartRig(Rig):
    """The direct rig and a Cart in one process."""

    def __init__(self, settings: DirectSettings, policy: Policy, cart: Cart) -> None:
        self._cart = cart
        self._runner = Runner(settings, policy)
        self._cost = settings.joint_cost()
        self._rng = np.random.default_rng(settings.seed)
        self._time = self._position = self._velocity = self._force = 0.0

    def run(self, trial: Trial) -> Episode:
        self._runner.begin(trial)
        while not (self._runner.idle and self._runner.log):
            noise = self._rng.normal(0, self._cart.noise, (2, 1))
            sample = Sample(
                self._time, self._position + noise[0], self._velocity + 10 * noise[1], None
            )
            command = float(self._runner.step(sample)[0])
            self._tick()
            self._force = command
        return self._runner.log.episode(self._cost)

    def _tick(self) -> None:
        cart, step = self._cart, self._cart.period / SUBSTEPS
        for _ in range(SUBSTEPS):
            drag = cart.damping * self._velocity + cart.friction * np.tanh(self._velocity / 0.01)
            self._velocity += (
                step * (self._force - drag - cart.stiffness * self._position) / cart.mass
            )
            self._position += step * self._velocity
        self._time += cart.period


def learn(cart: Cart, **overrides: Any) -> tuple[float, int]:
    """The factor by which learning lowers the cost without noise, and the number of trips."""
    settings = load(DirectSettings, [CONFIG], "/tuner", overrides, DirectSettings.check)
    policy, parameters = settings.what_to_tune()
    rig, tuner = CartRig(settings, policy, cart), make_tuner(settings, parameters, policy)
    before, trips = rig.run(Trial(0, tuner.best())).cost, 0
    for _ in range(settings.trials - 2 * pairs(settings.trials)):
        trial = tuner.ask()
        episode = rig.run(trial)
        tuner.tell_episode(trial, episode)
        trips += episode.ending == "tripped"
    return before / rig.run(Trial(0, tuner.best())).cost, trips


CASES: dict[str, tuple[Cart, dict[str, Any]]] = {
    "The recipe": (Cart(), {}),
    "A cart of 2 kg": (Cart(mass=2.0), {}),
    "A spring of 30 N/m, and 2 N of friction": (Cart(stiffness=30.0, friction=2.0), {}),
    "200 Hz, with `discount: 0.98`": (Cart(period=0.005), {"learning.discount": 0.98}),
    "`episodic_reinforce`": (Cart(), {"method": "episodic_reinforce"}),
    "`sigma` left at 0.1": (Cart(), {"learning.sigma": 0.1}),
    "`discount` left at 1": (Cart(), {"learning.discount": 1.0}),
    "`learning_rate` left at 0.02": (Cart(), {"learning.learning_rate": 0.02}),
}


def main(seeds: int = 10) -> None:
    for name, (cart, overrides) in CASES.items():
        runs = [learn(cart, seed=FIRST_SEED + seed, **overrides) for seed in range(seeds)]
        factors, trips = zip(*runs, strict=True)
        print(
            f"| {name} | {np.median(factors):.3g} | {min(factors):.3g} | {sum(trips)} |", flush=True
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
