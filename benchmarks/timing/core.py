"""Timings without ROS."""

import math
import subprocess
import sys
import time
import tracemalloc

import numpy as np

from wp_controller import Parameter, Tuner
from wp_controller.core.trial import scored
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session
from wp_controller.tuning.settings import RunSettings


def parameters(count):
    return [
        Parameter(f"j{k // 3}.{'pid'[k % 3]}", 1.0, 0.1, 100.0, f"j{k // 3}") for k in range(count)
    ]


def terms(trial, rng):
    found = {}
    for name, value in trial.values.items():
        joint = found.setdefault(name.partition(".")[0], {"tracking": 0.0, "roughness": 0.0})
        joint["tracking"] += rng.lognormal(0, 0.05) / value
        joint["roughness"] += value / 50
    return found


def ask_and_tell(method, count, trials=60):
    """The median, in s."""
    tuner, rng, spent = Tuner(parameters(count), method), np.random.default_rng(0), []
    for _ in range(trials):
        began = time.perf_counter()
        trial = tuner.ask()
        asked = time.perf_counter()
        cost = terms(trial, rng)
        told = time.perf_counter()
        tuner.tell(trial, cost, strain=dict.fromkeys(cost, 0.2))
        spent.append(time.perf_counter() - told + asked - began)
    return float(np.median(spent))


class Done(Exception):
    pass


class Bowl(Rig):
    """Notes the time and the memory at each trial, and gives up after `last`."""

    def __init__(self, last):
        self.last, self.rng, self.marks = last, np.random.default_rng(0), {}

    def run(self, trial):
        if trial.id % 1000 == 1:
            self.marks[trial.id - 1] = time.perf_counter(), tracemalloc.get_traced_memory()[0]
        if trial.id > self.last:
            raise Done
        return scored(terms(trial, self.rng))


def long_run(folder, method, trials=10_000):
    """Time and memory in the last thousand trials over the second thousand; seconds to resume."""
    settings = RunSettings(method=method, trials=2 * trials, stop_early=False)

    def go(journal, rig):
        try:
            tune(Session(settings, rig, journal), parameters(21))
        except Done:
            journal.close()

    tracemalloc.start()
    go(Journal.create(folder, {"settings": {}, "parameters": []}), rig := Bowl(trials))
    tracemalloc.stop()
    began = time.perf_counter()
    go(Journal.reopen(folder), Bowl(-math.inf))
    resumed = time.perf_counter() - began
    (t1, _), (t2, early), (t3, _), (t4, late) = (
        rig.marks[k] for k in (1000, 2000, trials - 1000, trials)
    )
    return (t4 - t3) / (t2 - t1), late / early, resumed


def command(*words):
    """Seconds for a whole command, the best of three."""
    spent = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
        spent.append(time.perf_counter() - began)
    return min(spent)
