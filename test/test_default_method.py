"""Which method runs when none is named, and what the default promises."""

import json
import math

import numpy as np
import pytest
from test_validation import Function
from toy_plants import ToyArm, run

from benchmarks.suite import contestants, sets
from benchmarks.suite.heat import Heat
from wp_controller import Parameter, Tuner
from wp_controller.core.parameters import Space
from wp_controller.learners import LearningSettings, default_method, make_learner
from wp_controller.learners.trust_region.learner import TrustRegion
from wp_controller.motion.settings import CostSettings
from wp_controller.rigs.external.settings import ExternalSettings
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.session import Session
from wp_controller.tuning.summary import summary

GAINS = tuple(Parameter(f"gains.{joint}.p", 1, 0.1, 10, joint) for joint in "ab")
OTHER = Parameter("max_vel", 0.5, 0.1, 2)
PLANE = [Parameter("x", 0, -5, 5), Parameter("y", 0, -5, 5)]


def noisy(cost, seed, noise=0.02):
    rng = np.random.default_rng(seed)
    return lambda values, _: cost(values) * rng.lognormal(0, noise)


def bowl(values):
    return 1 + (values["x"] - 2) ** 2 + (values["y"] + 1) ** 2


@pytest.mark.parametrize(
    "kind, given, method",
    [
        (ArmSettings, {}, "correction"),
        (ArmSettings, {"parameters": GAINS}, "frequency_response"),
        (ArmSettings, {"parameters": (*GAINS, OTHER)}, "fitted_perturbation"),
        (ArmSettings, {"parameters": (OTHER,)}, "trust_region"),
        (
            ArmSettings,
            {"parameters": GAINS, "cost": CostSettings(source="running_cost")},
            "fitted_perturbation",
        ),
        (
            ArmSettings,
            {"parameters": GAINS, "learning": LearningSettings(sigma=0.1)},
            "weight_perturbation",
        ),
        (ArmSettings, {"parameters": GAINS, "method": "trust_region"}, "trust_region"),
        (ExternalSettings, {"parameters": GAINS}, "fitted_perturbation"),
        (ExternalSettings, {"parameters": GAINS[:1]}, "trust_region"),
    ],
)
def test_the_method_fits_the_rig_and_the_parameters(kind, given, method):
    extra = {"joints": ("a", "b")} if kind is ArmSettings else {}
    assert kind(**given, **extra).with_method().method == method


def test_python_picks_too():
    assert isinstance(make_learner(None, Space(PLANE), None, None, {}), TrustRegion)
    weights = [Parameter(f"w{k}", 0, -1, 1) for k in range(101)]
    assert default_method(weights[:51], None, {}) == "fitted_perturbation"
    assert default_method(weights, None, {}) == "weight_perturbation"


def test_only_a_gain_is_a_gain():
    gains = ["j.p", "kd", "Ki", "/base:wheel_kp", "speed_gain", "kp_roll", "stiffness"]
    others = ["max_vel", "FollowPath.vx_std", "step", "grid", "again", "p.limit"]
    parameters = [Parameter(name, 1, 0, 9) for name in gains + others]
    parameters += [Parameter("a", 1, 0, 9, kind="p"), Parameter("b.p", 1, 0, 9, kind="limit")]
    assert np.compress(Space(parameters).gains, Space(parameters).names).tolist() == [*gains, "a"]


@pytest.mark.parametrize("name", ["valley:1", "sparse:1", "cliff:1", "process:0", "wheel:0"])
def test_closes_most_of_the_gap_in_30_trials(name):
    problem = sets.draw(name)
    least = json.loads(sets.CACHE.read_text())[name]["lowest"]
    cost = problem.cost(contestants.tuner(Heat(problem, 30)))
    assert cost - least < 0.1 * (problem.cost(problem.start) - least)


@pytest.mark.parametrize("size, offset", [(1e-9, 0), (1e9, -1e12), (1, 1e6)])
def test_the_unit_and_sign_of_the_cost_do_not_matter(size, offset):
    tuner = Tuner(PLANE)
    run(tuner, lambda v, _: offset + size * bowl(v), 20)
    assert bowl(tuner.best()) < 1.05


@pytest.mark.parametrize(
    "start, lower, upper, best",
    [
        (0, -1e6, 1e6, 5),
        (-300, -1e6, 1e6, 5),
        (1, 0, 1e6, 5),
        (0, -1e9, 1e9, -4e3),
        (4e5, -1e6, 1e6, 5),
    ],
)
def test_very_wide_bounds(start, lower, upper, best):
    tuner = Tuner([Parameter("x", start, lower, upper)])
    run(tuner, noisy(lambda v: 1 + (v["x"] - best) ** 2, 0, 0.01), 40)
    assert tuner.best()["x"] == pytest.approx(best, abs=max(0.5, abs(start - best) / 300))


@pytest.mark.parametrize("fault, seed", [(math.nan, 0), (math.inf, 1), (math.inf, 2)])
def test_ends_beside_a_region_that_fails_and_not_in_it(fault, seed):
    tuner = Tuner(PLANE, seed=seed)
    run(tuner, noisy(lambda v: fault if v["x"] > 1.5 else bowl(v), seed), 40)
    assert tuner.best()["x"] <= 1.5
    assert bowl(tuner.best()) < 2  # from 6; the edge has 1.25


@pytest.mark.parametrize(
    "parameters",
    [
        [Parameter("kp", 10, 0.1, 100), OTHER],
        [Parameter("x", 10, 2, 12)],
        [Parameter("x", 10, -20, 20)],
        [Parameter(f"{joint}.p", 10, 2, 12, joint) for joint in "abc"],
    ],
    ids=["gain", "narrow", "signed", "joints"],
)
def test_recovers_from_twice_the_stable_gain_before_four_trips_end_the_run(parameters):
    names = [p.name for p in parameters if p is not OTHER]

    def cost(values, _):
        gains = np.array([values[name] for name in names])
        return math.inf if gains.max() >= 5 else 1 + np.sum((gains - 3.5) ** 2)

    tuner = Tuner(parameters)
    asked = run(tuner, lambda v, n: {"": cost(v, n)}, 30)
    assert "1111" not in "".join(str(int(cost(values, 0) == math.inf)) for values in asked)
    assert cost(tuner.best(), 0) < 1.2


@pytest.mark.parametrize("seed, noise", [(0, 0), (1, 0.01), (2, 0.05)])
def test_an_irrelevant_parameter_ends_where_it_began(seed, noise):
    tuner = Tuner([*PLANE, OTHER, Parameter("kp", 3, 0, 100)], seed=seed)
    run(tuner, noisy(bowl, seed, noise), 30)
    assert tuner.no_effect() == ["max_vel", "kp"]
    assert (tuner.best()["max_vel"], tuner.best()["kp"]) == (0.5, 3)
    assert bowl(tuner.best()) < 1.2


def test_a_run_from_a_start_that_trips_improves_and_reports_what_had_no_effect(tmp_path):
    parameters = (Parameter("kp", 10, 0.1, 100), OTHER)
    settings = ExternalSettings(parameters=parameters, trials=35).with_method()
    rig = Function(lambda t: math.inf if t.values["kp"] >= 5 else 1 + (t.values["kp"] - 2) ** 2)
    journal = Journal.create(tmp_path, {"settings": {}, "parameters": []})
    result = tune(Session(settings, rig, journal), parameters)
    assert result["values"] == {"kp": pytest.approx(2, abs=0.2), "max_vel": 0.5}
    assert result["no_effect"] == Session(settings, rig, journal).no_effect == ["max_vel"]
    assert "no effect on the cost, and were not tuned: max_vel." in summary(result)


def test_a_result_names_the_parameters_that_a_bound_holds_back(tmp_path):
    parameters = (Parameter("x", 0, -5, 1), PLANE[1])
    settings = ExternalSettings(parameters=parameters, trials=30).with_method()
    journal = Journal.create(tmp_path, {"settings": {}, "parameters": []})
    result = tune(Session(settings, Function(lambda t: bowl(t.values)), journal), parameters)
    assert result["at_bound"] == ["x"]
    assert "a wider range may do better: x." in summary(result)


def test_a_parameter_that_began_at_its_best_has_an_effect():
    tuner = Tuner([Parameter("x", 2, -5, 5), PLANE[1]])
    run(tuner, noisy(bowl, 0), 25)
    assert tuner.no_effect() == []


@pytest.mark.parametrize("seed", range(2))
def test_an_idle_joint_ends_where_it_began(seed):
    arm = ToyArm(seed, joints=2)
    idle = [Parameter("idle.p", 1, 0.1, 100, "idle"), OTHER]
    tuner = Tuner([*arm.parameters, *idle], seed=seed)
    run(tuner, lambda v, _: arm(v) | {"idle": {"tracking": arm.rng.lognormal(-3, 0.05)}}, 60)
    assert {"idle.p", "max_vel"} <= set(tuner.no_effect())
    assert (tuner.best()["idle.p"], tuner.best()["max_vel"]) == (1, 0.5)
    assert arm.ratio(tuner.best()) < 1.3


def test_integers_and_choices():
    parameters = [
        Parameter("batch", 500, 100, 4000, integer=True),
        Parameter("order", 1, 0, 3, integer=True),
        Parameter("solver", "a", choices=list("abcdefgh")),
        Parameter("warm", False),
    ]

    def cost(v, _):
        numbers = math.log(v["batch"] / 1500) ** 2 + (v["order"] - 2) ** 2
        return numbers + (v["solver"] != "g") + (not v["warm"])

    tuner = Tuner(parameters)
    run(tuner, cost, 45)
    assert cost(tuner.best(), 0) < 0.1


@pytest.mark.parametrize("wild, when", [(1e5, 0), (1e5, 9), (-1e5, 0), (-1e5, 9)])
def test_one_wild_cost_does_not_spoil_the_result(wild, when):
    tuner = Tuner(PLANE)
    run(tuner, lambda v, n: wild if n == when else bowl(v), 25)
    assert bowl(tuner.best()) < 1.1


def test_a_cost_that_leaps_once_teaches_nothing():
    clean, faulty = Tuner(PLANE), Tuner(PLANE)
    run(clean, lambda v, _: bowl(v), 12)
    run(faulty, lambda v, n: bowl(v) * (1000 if n in (2, 8) else 1), 14)
    assert faulty.best() == clean.best()


def test_steps_stay_in_reach_and_a_snapshot_restores_exactly_through_any_faults():
    parameters = [*PLANE, OTHER, Parameter("far", 0, -1e6, 1e6)]
    space, rng = Space(parameters), np.random.default_rng(0)
    kept, completed = Tuner(parameters), [space.start]
    for number in range(40):
        restored = Tuner(parameters, seed=99)
        assert restored.restore(json.loads(json.dumps(kept.snapshot())))
        values = kept.ask().values
        assert restored.ask().values == values
        x = space.coordinates(values)
        assert (np.abs(x - completed) / space.reach).max(axis=1).min() <= 1 + 1e-9
        cost = rng.choice([math.inf, math.nan, bowl(values)], p=[0.15, 0.15, 0.7])
        cost = math.inf if 20 < number < 27 else cost if number else 6.0
        completed += [x] * math.isfinite(cost)
        for tuner in (kept, restored):
            tuner.tell(tuner.ask(), cost)
        assert restored.snapshot() == kept.snapshot()


def test_a_long_run_keeps_its_size_and_its_result():
    tuner, sizes, cost = Tuner([*PLANE, OTHER]), [], noisy(bowl, 0)
    for trials in (70, 25):  # it remembers 66
        run(tuner, cost, trials)
        sizes.append(len(json.dumps(tuner.snapshot())))
    assert sizes[1] < 1.02 * sizes[0]
    assert bowl(tuner.best()) < 1.1
    assert tuner.no_effect() == ["max_vel"]
