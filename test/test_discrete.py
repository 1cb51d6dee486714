"""Integers, booleans and choices: in a Space, in a settings file, and under the learners."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from wp_controller import Parameter, Tuner, schema
from wp_controller.core.parameters import Space
from wp_controller.policies import PolicySettings, joint_layout, make_policy, tuned_parameters
from wp_controller.rigs.external.settings import ExternalSettings
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.schema import loader
from wp_controller.tuning.settings import RunSettings

MIXED = [
    Parameter("gain", 2.0, 0.1, 50.0),
    Parameter("order", 2, 1, 5, integer=True),
    Parameter("shift", 0, -3, 3, integer=True),
    Parameter("batch", 1000, 500, 4000, integer=True),
    Parameter("solver", "lu", choices=["lu", "qr", "1"]),
    Parameter("smooth", False),
    Parameter("rate", 0.5, choices=[0.25, 0.5, 1.0]),
]
TYPES = [float, int, int, int, str, bool, float]
METHODS = [
    *("weight_perturbation", "fitted_perturbation", "finite_differences"),
    *("textbook_perturbation", "weight_reinforce"),
]


def cost(order, shift, solver, smooth):
    return 1 + abs(order - 4) + abs(shift + 1) + (solver != "qr") + (not smooth)


def read(tmp_path, fields):
    path = tmp_path / "settings.yaml"
    path.write_text(f"tuner:\n  ros__parameters:\n    parameters: {{names: [a], a: {fields}}}\n")
    return loader.load(RunSettings, [path], "/tuner").parameters[0]


def test_a_rounded_point_is_the_one_that_runs():
    space = Space(MIXED)
    points = np.random.default_rng(0).uniform(space.lower - 0.1, space.upper + 0.1, (300, 7))
    for x, whole in zip(points, space.rounded(points), strict=True):
        values = space.values(x)
        assert [*map(type, values.values())] == TYPES
        assert space.values(whole) == values
        assert space.coordinates(values) == pytest.approx(whole)
    assert space.integers.tolist() == [False, True, True, True, False, False, False]
    assert space.choices.tolist() == [0, 0, 0, 0, 3, 2, 3]
    stepped = space.values(space.start + space.steps(space.start))
    assert [*stepped.values()] == [2.0, 3, 1, 1001, "qr", True, 1.0]


@pytest.mark.parametrize("method", METHODS)
def test_every_learner_perturbs_them_and_finds_the_better_ones(method):
    tuner, seen = Tuner([MIXED[1], MIXED[2], MIXED[4], MIXED[5]], method, seed=1), []
    for _ in range(120):
        trial = tuner.ask()
        seen.append(trial.values.values())
        tuner.tell(trial, cost(**trial.values))
    assert all(len(set(column)) > 1 for column in zip(*seen[:15], strict=True))
    assert cost(**tuner.best()) <= 4  # from 6, and 1 is the least


def test_they_keep_their_types_through_json_and_a_settings_file(tmp_path):
    settings = RunSettings(parameters=tuple(MIXED))
    (path := tmp_path / "settings.yaml").write_text(schema.dump(settings, "tuner"))
    for parameters in (
        [Parameter(**json.loads(json.dumps(asdict(p)))) for p in MIXED],
        schema.build(RunSettings, json.loads(json.dumps(schema.flatten(settings)))).parameters,
        loader.load(RunSettings, [path], "/tuner").parameters,
    ):
        assert repr([*parameters]) == repr(MIXED)


@pytest.mark.parametrize(
    "fields, start, choices",
    [
        ("{start: 2, lower: 1, upper: 5, integer: true}", 2, None),
        ("{start: true}", True, (False, True)),
        ("{start: false, choices: [false, true]}", False, (False, True)),
        ("{start: 2, choices: [1, 2, 4]}", 2, (1, 2, 4)),
        ("{start: 1, choices: [0.5, 1]}", 1.0, (0.5, 1.0)),
        ("{start: '2', choices: ['1', '2']}", "2", ("1", "2")),
        ("{start: off, choices: [off, auto]}", "off", ("off", "auto")),
    ],
)
def test_a_settings_file_gives_the_types_as_written(tmp_path, fields, start, choices):
    parameter = read(tmp_path, fields)
    assert repr((parameter.start, parameter.choices)) == repr((start, choices))


def test_rigs_refuse_the_values_that_they_cannot_send():
    text = Parameter("a.p", "lu", choices=["lu", "qr"])
    policy = make_policy(PolicySettings(), joint_layout(["a"]), 0)
    arm = {"controller": "c", "joints": ["a"], "motion.waypoints.a": [0, 1]}
    arm = replace(schema.build(ArmSettings, arm), method="weight_perturbation")
    for refusing in (
        ExternalSettings(parameters=(text,)).check,
        lambda: tuned_parameters(policy, (text,)),
        replace(arm, parameters=(Parameter("a.p", 2, 1, 5, integer=True),)).check,
    ):
        with pytest.raises(ValueError, match=r"^parameters\.a\.p"):
            refusing()


@pytest.mark.parametrize(
    "arguments, keywords",
    [
        ((1.5, 1, 3), {"integer": True}),
        ((1, 0, 2**60), {"integer": True}),
        (("c",), {"choices": ["a", "b"]}),
        (("a",), {"choices": "ab"}),
        ((1,), {"choices": [False, True]}),
        ((1,), {"choices": [1, 1.0]}),
        ((1,), {"choices": [1, None]}),
        ((1,), {"choices": []}),
        ((1, 1, 2), {"choices": [1, 2]}),
        ((1.0,), {}),
        (("1", 0, 2), {}),
        ((1, None, 2), {}),
    ],
)
def test_impossible_ones_are_refused_by_name(arguments, keywords):
    with pytest.raises(ValueError, match=r"^a: "):
        Parameter("a", *arguments, **keywords)
