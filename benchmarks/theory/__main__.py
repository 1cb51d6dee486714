"""Measure the textbook methods against their theory. Exits with 1 if any check fails."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from benchmarks.theory import (
    baselines,
    best_sigma,
    cartpole,
    descent,
    figure,
    policy_gradient,
    signal_to_noise,
)

EXPERIMENTS = (descent, signal_to_noise, baselines, best_sigma, policy_gradient, cartpole)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.theory", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--figure", type=Path, metavar="PNG", help="also draw the figure")
    options = parser.parse_args()
    checks = []
    for experiment in EXPERIMENTS:
        print(f"\n{experiment.__doc__}")
        for check in experiment.measure(1.0, options.seed):
            print(check, flush=True)
            checks.append(check)
    if options.figure:
        figure.draw(checks, options.figure)
    judged = [check.holds for check in checks if check.relation != "~"]
    print(f"\n{sum(judged)} of {len(judged)} checks hold")
    return 0 if all(judged) else 1


if __name__ == "__main__":
    sys.exit(main())
