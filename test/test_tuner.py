"""What `weight_perturbation` and `fitted_perturbation` both promise, through Tuner."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from toy_plants import ToyArm, run

from wp_controller import Parameter, Tuner
from wp_controller.core.parameters import Space
from wp_controller.errors import BadInput

FORMS = ["terms", "groups", "number"]
MIXED = [Parameter("gain", 1, 0.01, 100), Parameter("zero", 0, 0, 100), Parameter("sign", 5, -5, 5)]


@pytest.fixture(params=["weight_perturbation", "fitted_perturbation"])
def method(request):
    return request.param


def bowl(values, number=0):
    """About 10 at the start of MIXED, which is on two of its bounds, and 0 at best."""
    distances = math.log(values["gain"] / 6), (values["zero"] - 30) / 15, (values["sign"] + 1) / 3
    return sum(distance**2 for distance in distances)


@pytest.mark.parametrize(
    "size, offset", [(1, 0), (1e-9, 1e-9), (1e9, 0), (1, 1e6), (1, -1e6), (1, -5), (1, 30)]
)
def test_learns_from_costs_of_any_sign_offset_or_size(method, size, offset):
    tuner, rng = Tuner(MIXED, method), np.random.default_rng(0)
    run(tuner, lambda v, _: offset + size * (bowl(v) + rng.normal(0, 0.02)), 90)
    assert bowl(tuner.best()) < 0.5


@pytest.mark.parametrize("cost, joints", [(0.0, 1), (0.0, 3), (-3.0, 3), (1e300, 1), (1e300, 3)])
def test_a_constant_cost_finishes_and_tuning_can_go_on(method, cost, joints):
    tuner = ToyArm(0, joints).tuner(method)
    asked = run(tuner, lambda *_: cost, 150 if joints > 1 else 60)
    assert tuner.finished()
    assert np.isfinite([list(values.values()) for values in [*asked, tuner.best()]]).all()


@pytest.mark.parametrize("told", FORMS)
def test_tunes_an_arm_from_any_form_of_cost(method, told):
    arm = ToyArm(1, told=told)
    tuner = arm.tuner(method)
    assert arm.ratio(tuner.best()) > 30
    run(tuner, arm, 300 if told == "number" else 100)
    assert arm.ratio(tuner.best()) < 1.3


def test_one_number_cuts_a_joints_cost_twentyfold_in_50_trials(method):
    for seed in range(3):
        arm = ToyArm(seed, joints=1, told="number")
        tuner = arm.tuner(method, seed)
        before = arm.ratio(tuner.best())
        run(tuner, arm, 50)
        assert arm.ratio(tuner.best()) < max(before / 20, 1.5)


def test_ungrouped_parameters_spare_groups_and_zero_terms(method):
    arm = ToyArm(2, joints=2)
    tuner = Tuner([*arm.parameters, Parameter("lift", 1, 0.1, 10)], method)

    def cost(values, _):
        told = {joint: terms | {"unused": 0.0} for joint, terms in arm(values).items()}
        return told | {"tool": {"sag": 3 * math.log(values["lift"] / 3) ** 2}}

    run(tuner, cost, 120)
    assert arm.ratio(tuner.best()) < 1.3
    assert tuner.best()["lift"] == pytest.approx(3, rel=0.35)


@pytest.mark.parametrize("told", FORMS)
def test_no_trial_leaves_the_bounds_or_the_reach_of_completed_values(method, told):
    """Trips, NaN and wild costs come at random, the first trial's among them."""
    arm, rng = ToyArm(3, joints=3, told=told), np.random.default_rng(3)
    space, tuner = Space(arm.parameters), arm.tuner(method)
    completed = [space.start]
    for number in range(150):
        trial = tuner.ask()
        assert all(p.lower <= trial.values[p.name] <= p.upper for p in arm.parameters)
        x = space.coordinates(trial.values)
        jumps = (np.abs(x - completed) / space.reach).reshape(-1, 3, 3)
        assert jumps.max(axis=2).min(axis=0).max() <= 1 + 1e-9
        fate, trips = rng.choice(["trip", "nan", "wild", "fine"], p=[0.1, 0.1, 0.1, 0.7]), arm.trips
        if fate == "trip" or number == 0 or 60 < number < 75:
            tuner.tell_tripped(trial, rng.choice([None, "j0", "unknown"]))
        elif fate == "nan":
            tuner.tell(trial, math.nan)
        else:
            tuner.tell(trial, scaled(arm(trial.values), 1000 if fate == "wild" else 1))
            completed += [x] * (arm.trips == trips)


def scaled(cost, factor):
    if isinstance(cost, dict):
        return {name: scaled(part, factor) for name, part in cost.items()}
    return cost * factor


@pytest.mark.parametrize("told", FORMS)
def test_a_wild_cost_teaches_nothing(method, told):
    clean, faulty = (ToyArm(4, told=told) for _ in range(2))
    expected, tuner = clean.tuner(method), faulty.tuner(method)
    run(expected, clean, 40)
    for number in range(40):
        if number in (8, 20, 30):
            trial = tuner.ask()
            tuner.tell(trial, scaled(ToyArm(4, told=told)(trial.values), 1000))
        run(tuner, faulty, 1)
    assert tuner.best() == expected.best()


@pytest.mark.parametrize("offset", [0, 1e6, -20])
def test_wild_costs_from_the_first_on_do_not_spoil_the_result(method, offset):
    tuner = Tuner(MIXED, method)
    run(tuner, lambda v, n: (bowl(v) + offset) * (1000 if n % 20 == 0 or n == 41 else 1), 110)
    assert bowl(tuner.best()) < 0.5


def test_a_lasting_leap_in_the_cost_is_believed_in_the_end(method):
    tuner = Tuner(MIXED, method)
    run(tuner, lambda v, n: (1 + bowl(v)) * (1e4 if n > 5 else 1), 110)
    assert bowl(tuner.best()) < 0.5


def test_a_real_leap_in_reward_is_not_taken_for_a_trip(method):
    tuner = Tuner([Parameter("p", 1, 0.1, 100)], method)
    run(tuner, lambda v, _: -1e4 if v["p"] > 2 else -v["p"], 50)
    assert tuner.best()["p"] > 2


def test_finds_its_way_from_starting_values_that_trip(method):
    tuner = Tuner([Parameter("p", 10, 0.1, 100)], method)
    run(tuner, lambda v, _: math.inf if v["p"] > 7 else 1 + math.log(v["p"] / 3) ** 2, 60)
    assert tuner.best()["p"] == pytest.approx(3, rel=0.3)


def test_a_second_trip_in_a_row_goes_back_to_a_trial_that_completed(method):
    arm = ToyArm(5)
    tuner = arm.tuner(method)
    asked = run(tuner, arm, 6)
    run(tuner, lambda *_: math.inf, 2)
    assert tuner.ask().values in [pytest.approx(values) for values in asked]


def test_values_that_always_give_nan_are_given_up(method):
    tuner = Tuner(MIXED, method)
    asked = run(tuner, lambda *_: math.nan, 4)
    assert asked[0] == asked[1] != asked[2] != asked[3]


def test_follows_a_drifting_plant(method):
    tuner = Tuner([Parameter("p", 1, 0.01, 100)], method)
    run(tuner, lambda v, n: (1 + n / 100) * (1 + (math.log(v["p"]) + n / 150) ** 2), 300)
    assert math.log(tuner.best()["p"]) == pytest.approx(-2, abs=0.35)


def test_names_do_not_matter(method):
    arm, twin = ToyArm(6), ToyArm(6)
    renamed = [
        replace(p, name=f"x{k}", group=f"g{9 - k // 3}", kind=f"gain{9 - k % 3}")
        for k, p in enumerate(arm.parameters)
    ]

    def cost(values, _):
        told = twin({p.name: values[f"x{k}"] for k, p in enumerate(arm.parameters)})
        rows = enumerate(told.values())
        return {f"g{9 - k}": {"z": row["tracking"], "a": row["roughness"]} for k, row in rows}

    first, second = run(arm.tuner(method), arm, 20), run(Tuner(renamed, method), cost, 20)
    assert [list(v.values()) for v in first] == [list(v.values()) for v in second]


@pytest.mark.parametrize("told", FORMS)
def test_a_snapshot_restores_exactly_after_any_trial(method, told):
    arm = ToyArm(7, told=told)
    kept, restored = arm.tuner(method), arm.tuner(method)
    for number in range(25):
        saved = json.dumps(restored.snapshot())
        restored = arm.tuner(method, seed=99)
        assert restored.restore(json.loads(saved))
        assert restored.ask().values == kept.ask().values
        fault = {0: math.inf, 9: math.inf, 10: math.inf, 15: math.nan}.get(number)
        cost = fault or scaled(arm(kept.ask().values), 1000 if number == 20 else 1)
        for tuner in (kept, restored):
            tuner.tell(tuner.ask(), cost)
        assert restored.best() == kept.best()
    assert restored.snapshot() == kept.snapshot()


@pytest.mark.parametrize("told", ["terms", "number"])
def test_state_stays_small_and_the_result_stays_good(method, told):
    arm = ToyArm(8, told=told)
    tuner, sizes = arm.tuner(method), []
    for _ in range(2):
        run(tuner, arm, 220)
        sizes.append(len(json.dumps(tuner.snapshot())))
    assert sizes[1] < min(1.02 * sizes[0], 15_000)
    assert arm.ratio(tuner.best()) < 1.2


def test_finishes_only_once_it_is_near_the_best(method):
    for seed in range(2):
        arm = ToyArm(seed)
        tuner = arm.tuner(method, seed)
        for _ in range(200):
            run(tuner, arm, 1)
            if tuner.finished():
                break
        assert tuner.finished()
        assert arm.ratio(tuner.best()) < 1.15


def test_weight_perturbation_learns_ten_thousand_parameters_in_groups():
    parameters = [Parameter(f"w{k}", 1, 0.01, 100, f"g{k // 2}") for k in range(10_000)]
    tuner = Tuner(parameters)

    def cost(values, _):
        squares = (np.log(list(values.values())) + 1).reshape(-1, 2) ** 2
        return {f"g{k}": 1 + total for k, total in enumerate(squares.sum(axis=1).tolist())}

    run(tuner, cost, 25)
    assert np.mean(list(cost(tuner.best(), 0).values())) < 2


def test_the_history_keeps_the_values_that_were_asked_for():
    tuner = Tuner(MIXED, "weight_perturbation")
    trial = tuner.ask()
    asked = dict(trial.values)
    trial.values.pop("gain")
    tuner.tell(trial, 1.0)
    assert tuner.history()[0]["values"] == asked


def test_a_trial_is_told_once():
    tuner = Tuner(MIXED)
    trial = tuner.ask()
    assert tuner.ask() == trial
    tuner.tell(trial, 1.0)
    with pytest.raises(BadInput, match="not open"):
        tuner.tell(trial, 1.0)


def test_a_cost_that_misses_a_group_is_refused_and_the_trial_stays_open():
    tuner = ToyArm(0, joints=2).tuner("weight_perturbation")
    trial = tuner.ask()
    with pytest.raises(BadInput, match="j1"):
        tuner.tell(trial, {"j0": 1.0})
    assert tuner.ask() == trial
