"""The learner and the measurement, on a linear arm whose true margins are known."""

import json
import re
from dataclasses import replace
from pathlib import Path

import linear_arm as arm
import numpy as np
import pytest
from linear_arm import SOFT

from wp_controller import (
    MassMatrices,
    Parameter,
    PidLoop,
    Recording,
    Tuner,
    design_probe,
    measure,
    probe_knots,
)
from wp_controller.learners.frequency_response import frequencies, stability
from wp_controller.learners.frequency_response.mass_slopes import MassSlopes
from wp_controller.learners.frequency_response.model import rigid
from wp_controller.learners.frequency_response.response import Plant, Response
from wp_controller.motion.path import Motion

STIFF = {"a.p": 1500.0, "a.i": 500.0, "a.d": 50.0, "b.p": 400.0, "b.i": 100.0, "b.d": 14.0}
SIGNALS = ("reference_position", "reference_velocity", "position", "velocity", "command")


def total(values):
    return sum(sum(terms.values()) for terms in arm.cost(arm.run(values)).values())


def probed(values, loop=None, **options):
    recordings = []
    for seed in range(2):
        probe = design_probe(loop or arm.loop(), values, recordings)
        recordings.append(arm.run(values, probe, seed, **options))
    return recordings


def least(found):
    joints = found.joints.values()
    return min(joint.gain_db for joint in joints), min(joint.phase_deg for joint in joints)


@pytest.mark.parametrize(("margin", "phase"), [(3, 0), (2, 40)])
def test_it_finishes_early_with_gains_that_ran_and_keep_the_margins(margin, phase):
    tuner = arm.tuner(margin=margin, phase_margin=phase)
    trials = arm.finish(tuner)
    assert len(trials) <= 6
    assert tuner.best() in [trial.values for trial, _ in trials]
    assert total(tuner.best()) < total(SOFT) / 4
    gain_db, phase_deg = arm.margins(tuner.best())
    assert gain_db > 20 * np.log10(margin) - 0.3 and phase_deg > phase - 1
    assert min(gain_db - 20 * np.log10(margin), (phase_deg - phase) / 4) < 1.5  # none is wasted
    assert tuner.measurement().lowering == 1
    for trial, recording in trials:
        added = recording.command - arm.run(trial.values, noise=0).command
        assert trial.probe is None or np.all(added.std(axis=0) < 0.05 * arm.LIMIT)


def test_the_margins_hold_in_lighter_and_heavier_poses():
    rotors = np.diag([0.2, 0.1])
    poses = np.array([arm.MASS * [[0.5, 0.3], [0.3, 1]], arm.MASS * [[2.5, 1.5], [1.5, 1]]])
    loop = arm.loop(masses=MassMatrices(arm.MASS - rotors, poses - rotors))
    tuner, unaware = arm.tuner(loop=loop, phase_margin=30), arm.tuner(phase_margin=30)
    arm.finish(tuner)
    arm.step(unaware)
    for values, keeps in ((tuner.best(), True), (unaware.ask().values, False)):
        gain_db, phase_deg = np.min([arm.margins(values, mass) for mass in poses], axis=0)
        assert (gain_db > 5.7 and phase_deg > 29) == keeps


def test_fixed_gains_stay_and_a_braked_joint_is_left_alone():
    gains = {"a": ["a.p", SOFT["a.i"], SOFT["a.d"]], "b": arm.NAMES["b"]}
    start = {name: SOFT[name] for name in ("a.p", *arm.NAMES["b"])}
    tuner = arm.tuner(start, loop=arm.loop(gains=gains))
    arm.finish(tuner, free=(1, 0))
    assert tuner.best()["a.p"] > 2 * SOFT["a.p"]
    assert tuner.best()["b.p"] == SOFT["b.p"]
    assert tuner.measurement().unmeasured == ["b"]
    assert tuner.measurement().lowering is None


@pytest.mark.parametrize("odd", [{"noise": 0}, {"travel": 0}, {"free": (0, 0)}])
def test_no_noise_no_motion_or_no_answer_gives_stable_gains(odd):
    tuner = arm.tuner()
    for number in range(3):
        arm.step(tuner, number, **odd)
    assert arm.stable(tuner.best(), 1.9) and arm.stable(tuner.ask().values, 1.9)
    json.dumps(tuner.measurement().to_json(), allow_nan=False)


def test_the_first_probe_calms_a_ringing_arm():
    ringing = SOFT | {"a.p": 1100.0, "b.p": 270.0}
    assert arm.margins(ringing)[1] < 5
    trial, recording = arm.step(arm.tuner(ringing))
    added = recording.command - arm.run(trial.values).command
    assert np.all(added.std(axis=0) < 0.05 * arm.LIMIT)


def test_a_rehearsal_keeps_the_probe_clear_of_ringing():
    ringing = {name: 1.05 * value for name, value in STIFF.items()}
    plain, sizes = arm.run(ringing), []
    for rehearsal in (None, plain):
        probe = design_probe(arm.loop(rehearsal=rehearsal), ringing)
        sizes.append(
            np.max((arm.run(ringing, probe).command - plain.command).std(axis=0) / arm.LIMIT)
        )
    assert sizes[1] < 0.05 and sizes[0] > 0.1


def test_gains_that_trip_are_given_up():
    tuner, trips = arm.tuner(), 0
    for number in range(9):
        if (trial := tuner.ask()).values["a.p"] > 600:
            tuner.tell_tripped(trial, "a")
            trips += 1
        else:
            arm.step(tuner, number)
    assert tuner.finished() and 1 <= trips <= 3
    assert 200 < tuner.best()["a.p"] <= 600


def test_a_start_that_always_trips_is_handed_back():
    tuner = arm.tuner()
    while not tuner.finished():
        tuner.tell_tripped(tuner.ask())
    assert tuner.best() == SOFT and tuner.measurement() is None


def test_a_snapshot_restores_exactly_after_any_trial():
    kept, restored = arm.tuner(), arm.tuner()
    for number in range(4):
        text = json.dumps(restored.snapshot())
        restored = arm.tuner(seed=99)
        assert restored.restore(json.loads(text)) and len(text) < 400_000
        for tuner in (kept, restored):
            tuner.tell_tripped(tuner.ask()) if number == 1 else arm.step(tuner, number)
        assert restored.snapshot() == kept.snapshot()


def test_a_tuner_with_a_loop_is_saved_with_its_open_probe(tmp_path):
    tuner = arm.tuner(margin=3)
    trial = tuner.ask()
    tuner.save(tmp_path / "tuner.json")
    loaded = Tuner.load(tmp_path / "tuner.json", loop=arm.loop())
    assert trial.probe is not None and np.array_equal(loaded.ask().probe, trial.probe)
    for each in (tuner, loaded):
        arm.step(each)
    assert loaded.ask().values == tuner.ask().values != trial.values


@pytest.mark.parametrize("values", [SOFT, STIFF])
def test_measured_margins_are_the_true_ones(values):
    gain_db, phase_deg = least(measure(arm.loop(cost=None), values, probed(values)))
    true_gain, true_phase = arm.margins(values)
    assert abs(gain_db - true_gain) < 0.5 and abs(phase_deg - true_phase) < 2


def test_lowering_restores_the_margin_and_no_more():
    found = measure(arm.loop(), STIFF, probed(STIFF))
    assert found.lowering > 1.2
    assert abs(arm.margins({n: v / found.lowering for n, v in STIFF.items()})[0] - 6) < 0.6
    unnamed = arm.loop(gains=dict(zip(arm.JOINTS, arm.gains(STIFF).T, strict=True)))
    assert measure(unnamed, {}, probed(STIFF)).lowering == found.lowering
    assert measure(arm.loop(), STIFF, probed(STIFF), phase_margin=70).lowering is None


def test_unstable_gains_have_a_negative_margin():
    raised = {name: 2 * value for name, value in STIFF.items()}
    assert not arm.stable(raised)
    assert least(measure(arm.loop(), raised, probed(STIFF)))[0] < 0


def test_jitter_and_lost_rows_hardly_change_a_measurement():
    rng, clean, rough = np.random.default_rng(0), probed(STIFF), []
    for one in clean:
        kept = np.setdiff1d(np.arange(arm.TICKS - 2), [40, 200, 201, 202, 333])
        time = 7 + one.time + rng.normal(0, 0.15 * arm.PERIOD, arm.TICKS)
        time[100] += 0.9 * arm.PERIOD  # late, but not lost
        rough.append(Recording(time[kept], *(getattr(one, name)[kept] for name in SIGNALS)))
    first, second = (least(measure(arm.loop(), STIFF, each)) for each in (clean, rough))
    assert abs(first[0] - second[0]) < 0.3 and abs(first[1] - second[1]) < 2


@pytest.mark.parametrize("period", [0.001, 0.004, 0.01])
def test_knots_carry_the_probe_from_rest_to_rest(period):
    loop = arm.loop(period=period, duration=2.003)
    probe = design_probe(loop, SOFT)
    motion = Motion(*probe_knots(loop, probe))
    assert motion.duration == 2.003 and not motion.knots[[0, -1]].any()
    assert abs(probe).max() <= loop.probe_amplitude
    assert np.std(motion.along(period * np.arange(len(probe)))[:, 0] - probe) < 0.01 * probe.std()


def test_a_bad_recording_is_refused_and_the_trial_stays_open():
    tuner = arm.tuner()
    trial = tuner.ask()
    good = arm.run(trial.values, trial.probe)

    def rows(chosen):
        return Recording(good.time[chosen], *(getattr(good, name)[chosen] for name in SIGNALS))

    for bad, message in [
        (None, "pass `recording`"),
        (arm.run(trial.values), "no probe"),
        (rows(slice(300)), "must last 2 s"),
        (rows(slice(None, None, 5)), "a row every 0.004 s"),
        (replace(good, velocity=np.nan * good.velocity), "velocity must be finite"),
        (replace(good, joints=("b", "a")), "in that order"),
    ]:
        with pytest.raises(ValueError, match=message):
            tuner.tell(trial, 1.0, recording=bad)
    tuner.tell(trial, 1.0, recording=good)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: arm.tuner(margin=0.5), "margin must be"),
        (lambda: arm.tuner(phase_margin=90), "phase_margin must be"),
        (lambda: arm.tuner(method="fitted_perturbation"), "only frequency_response"),
        (lambda: arm.tuner(sigma=0.1), "sigma"),
        (lambda: arm.tuner(SOFT | {"c.p": 1.0}), "none of the loop's gains"),
        (lambda: arm.tuner({"a.p": 1.0}), "not among the parameters"),
        (lambda: arm.tuner(loop=arm.loop(cost=None)), "with a cost"),
        (lambda: Tuner([Parameter("p", 1, 0, 2)], margin=2), "need `loop`"),
        (lambda: arm.loop(command_limit=np.inf), "command_limit"),
        (lambda: arm.loop(gains=dict.fromkeys(map(str, range(33)), (1, 0, 1))), "at most 32"),
        (lambda: arm.loop(period=0.1), "period"),
        (lambda: arm.loop(masses=MassMatrices(np.eye(3), np.eye(3)[None])), "masses"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_the_example_of_the_docs_tunes_and_measures():
    page, names = Path(__file__).parent.parent / "docs" / "frequency-response.md", {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.S):
        exec(code, names)
    assert names["tuner"].best()["p"] > 500
    assert 5.5 < names["found"].joints["elbow"].gain_db < 12


def test_skipping_frequencies_without_a_near_pole_changes_no_result(monkeypatch):
    joints, rng = 12, np.random.default_rng(0)
    loop = PidLoop({f"j{k}": [1, 0, 1] for k in range(joints)}, 0.004, 3.0, 50.0)
    links, shape = rng.normal(size=(joints, joints)), (len(frequencies.grid(loop)), joints)
    mass, ones = np.eye(joints) + links @ links.T / joints, np.ones(joints)
    model = rigid(mass, ones, 0 * ones, np.array([0.01, 0.005]))
    response = Response(model, np.ones(shape), np.zeros(shape), np.zeros((2, joints)), [])
    gains = np.outer(rng.uniform(1, 2, joints), [300, 100, 20, 0])
    case = Plant(loop, response), gains, np.zeros(3, int), np.reshape([1, 4, 16], (3, 1, 1))
    quick = stability.poles(*case)
    monkeypatch.setattr(stability, "SMALL_CHANGE", 1e-3)  # now none is skipped
    thorough = stability.poles(*case)
    assert thorough.unstable[0] == 0 < thorough.unstable[1] < thorough.unstable[2]
    assert set(thorough.case) == {0, 1, 2}
    for name, expected in vars(thorough).items():
        assert getattr(quick, name) == pytest.approx(expected)


def test_the_products_of_the_mass_slopes_are_those_of_their_jacobian():
    rng, entries = np.random.default_rng(0), np.triu_indices(3)
    paths, inputs = (rng.normal(size=(2, *shape, 3, 2)) @ [1, 1j] for shape in ((5, 3), (2, 5)))
    one, other = (MassSlopes(*factors, entries) for factors in zip(paths, inputs, strict=True))
    precision, matrix = rng.random((2, 5, 3)), np.cov(rng.normal(size=(3, 9)))
    expected = np.einsum("rlja,rlj,rljb->ab", other.jacobian(), precision, one.jacobian().conj())
    assert one.gram(precision, other) == pytest.approx(expected.real)
    assert one.product(precision, other.jacobian()) == pytest.approx(expected.real)
    assert one.change(matrix) == pytest.approx(one.jacobian() @ matrix[entries])
