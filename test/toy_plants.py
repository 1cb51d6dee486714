"""Plants that are formulas, for testing learners."""

import math

import numpy as np

from wp_controller import Parameter, Tuner


def run(tuner, cost, trials):
    """Tells `cost(values, trial number)`, and returns the values of every trial."""
    asked = []
    for number in range(trials):
        trial = tuner.ask()
        tuner.tell(trial, cost(trial.values, number))
        asked.append(trial.values)
    return asked


class ToyArm:
    """Tracking falls with p. Roughness rises with d, and without bound as p nears its cliff."""

    def __init__(self, seed, joints=4, told="terms", noise=0.05):
        self.rng, self.told, self.noise = np.random.default_rng(seed), told, noise
        self.scales = {f"j{k}": np.exp(self.rng.uniform(-0.4, 0.4, 2)) for k in range(joints)}
        self.parameters = [
            Parameter(f"{joint}.{gain}", start, start / 10, start * 100, joint)
            for joint in self.scales
            for gain, start in (("p", 0.08), ("i", 1.0), ("d", 0.7))
        ]
        self.trips = 0

    def terms(self, values, joint):
        p, d = self.scales[joint] * (values[f"{joint}.p"], values[f"{joint}.d"])
        margin = 1 - p / (2.5 * d**0.7)
        roughness = (0.1 + 0.3 * d**2) / margin if margin > 0.02 else math.inf
        return {"tracking": 0.5 / (p**2 + 0.001 * d**2), "roughness": roughness}

    def ratio(self, values):
        """The noiseless cost as a multiple of the lowest."""
        total = sum(sum(self.terms(values, joint).values()) for joint in self.scales)
        return total / (0.972 * len(self.scales))

    def __call__(self, values, number=0):
        noisy = {
            joint: {
                name: cost * self.rng.lognormal(0, self.noise)
                for name, cost in self.terms(values, joint).items()
            }
            for joint in self.scales
        }
        groups = {joint: sum(terms.values()) for joint, terms in noisy.items()}
        self.trips += math.inf in groups.values()
        return {"terms": noisy, "groups": groups, "number": sum(groups.values())}[self.told]

    def tuner(self, method, seed=0):
        return Tuner(self.parameters, method, seed)
