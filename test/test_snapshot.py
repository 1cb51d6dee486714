"""Snapshots: each class lists its state, under keys that earlier releases wrote too."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from test_textbook import SETUPS, copy_target, trip, tuner_of
from toy_plants import ToyArm

from wp_controller.core import snapshot

# After half of TRIALS: what 0.1.0 saved, and the values that it went on to ask for.
FORMAT_1 = json.loads((Path(__file__).parent / "format1" / "snapshots.json").read_text())
TRIALS = 24


class ArmCase:
    """A default method on the toy arm, whose costs are told by term or as one number."""

    def __init__(self, method, told):
        self.name = f"{method} {told}"
        self.method = method
        self.arm = ToyArm(7, told=told, noise=0.0)

    def tuner(self, seed=0):
        return self.arm.tuner(self.method, seed)

    def step(self, tuner, number):
        trial = tuner.ask()
        fault = {5: math.inf, 8: math.nan, 17: math.inf, 20: 1e9}.get(number)
        tuner.tell(trial, fault or self.arm(trial.values))
        return list(trial.values.values())


class TextbookCase:
    """A textbook method on a linear policy."""

    def __init__(self, method, options):
        self.name = " ".join([method, *map(str, options.values())])
        self.method = method
        self.options = options

    def tuner(self, seed=0):
        return tuner_of(self.method, seed, **self.options)

    def step(self, tuner, number):
        trial = tuner.ask()
        tuner.tell_episode(trial, trip(trial) if number in (5, 17) else copy_target(trial))
        return list(trial.values.values())


CASES = [
    *(
        ArmCase(method, told)
        for method in ("weight_perturbation", "fitted_perturbation")
        for told in ("terms", "number")
    ),
    *(TextbookCase(method, options) for method, options in SETUPS),
]


def everything_in(thing, path="learner"):
    """Each value that can be reached through attributes, listed or not, by its path."""
    if isinstance(thing, np.random.Generator):
        return {path: thing.bit_generator.state}
    if isinstance(thing, np.ndarray | np.generic):
        return {path: repr(thing.tolist())}
    if isinstance(thing, list | tuple):
        parts = enumerate(thing)
    elif isinstance(thing, dict):
        parts = thing.items()
    elif hasattr(thing, "__dict__"):
        parts = vars(thing).items()
    else:
        return {path: repr(thing)}
    return {k: v for name, part in parts for k, v in everything_in(part, f"{path}.{name}").items()}


def unlisted(case):
    """The paths at which a restored learner ever differs from the one that ran."""
    tuner, paths = case.tuner(), set()
    for number in range(TRIALS):
        case.step(tuner, number)
        restored = case.tuner(seed=99)
        assert restored.restore(json.loads(json.dumps(tuner.snapshot())))
        ran, got = everything_in(tuner._learner), everything_in(restored._learner)
        paths |= {path for path in ran | got if ran.get(path) != got.get(path)}
    return paths


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_all_state_that_changes_is_listed(case):
    assert not unlisted(case)


def test_a_field_that_is_left_off_the_list_is_found(monkeypatch):
    case = ArmCase("weight_perturbation", "terms")
    monkeypatch.delitem(type(case.tuner()._learner.searches[0]).SAVED, "momentum")
    assert unlisted(case) == {"learner.searches.0.momentum", "learner.searches.1.momentum"}


@pytest.mark.parametrize("name", FORMAT_1)
def test_a_format_1_snapshot_restores_exactly_and_goes_on_as_it_did(name):
    (case,) = (case for case in CASES if case.name == name)
    saved, tuner = FORMAT_1[name], case.tuner(seed=99)
    assert tuner.restore(saved["snapshot"])
    assert saved["snapshot"].items() <= json.loads(json.dumps(tuner.snapshot())).items()
    asked = [case.step(tuner, number) for number in range(TRIALS // 2, TRIALS)]
    assert np.array(asked) == pytest.approx(np.array(saved["asked"]), rel=1e-6)


def test_a_renamed_field_keeps_its_key_and_others_are_not_saved():
    class Counter:
        SAVED = snapshot.fields(n="count")

        def __init__(self, count):
            self.count = count
            self.scratch = count

    assert snapshot.capture(Counter(3)) == {"object": {"n": 3}}
    assert vars(snapshot.restore(Counter(0), {"object": {"n": 3}})) == {"count": 3, "scratch": 0}
