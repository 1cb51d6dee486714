"""Tuner as a library: optimize, its history, its file, its report, and what it refuses."""

import json
import math
import os
import re
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from test_discrete import MIXED
from test_snapshot import FORMAT_1
from test_textbook import POLICY, copy_target, tuner_of
from toy_plants import ToyArm

from wp_controller import Parameter, Trial, Tuner, save_report
from wp_controller.tuning import tuner_file

KP, KD = GAINS = [Parameter("kp", 10.0, 1.0, 500.0), Parameter("kd", 1.0, 0.1, 50.0)]
METHODS = [None, "weight_perturbation", "fitted_perturbation", "weight_reinforce"]


def bowl(values):
    return 1 + math.log(values["kp"] / 80) ** 2 + math.log(values["kd"] / 6) ** 2


def mixed(values):
    return abs(values["gain"] - 5) + abs(values["order"] - 4) + (values["solver"] != "qr")


def optimized(trials, function=bowl, parameters=GAINS, file=None, **arguments):
    tuner = Tuner(parameters, **arguments)
    tuner.optimize(function, trials, file=file, progress=False)
    return tuner


def untimed(tuner):
    return [record | {"seconds": 0} for record in tuner.history()]


def test_it_minimises_and_shows_a_bar_unless_told_not_to(capsys):
    tuner = Tuner(GAINS)
    assert bowl(tuner.optimize(bowl, 25)) < 1.2
    shown = capsys.readouterr().err
    assert "25/25" in shown and f"{min(r['cost'] for r in tuner.history()):.4g}" in shown
    tuner.optimize(bowl, 2, progress=False)
    assert capsys.readouterr().err == "" and len(tuner.history()) == 27


def test_maximising_mirrors_minimising_trips_included():
    def cost(values):
        return math.inf if values["kp"] > 20 else bowl(values)

    low, high = optimized(15, cost), optimized(15, lambda v: -cost(v), direction="maximize")
    assert "tripped" in [record["ending"] for record in low.history()]
    for a, b in zip(low.history(), high.history(), strict=True):
        assert (a["values"], a["ending"], a["best"]) == (b["values"], b["ending"], b["best"])
        assert a["cost"] == (b["cost"] and -b["cost"])


def test_the_history_is_plain_data_that_nobody_can_change():
    costs = iter([np.float32(2), math.inf, math.nan, {"": {"a": 1, "b": 2}}])
    tuner = optimized(4, lambda values: values.clear() or next(costs), MIXED)
    history = tuner.history()
    assert repr(json.loads(json.dumps(history, allow_nan=False))) == repr(history)
    assert [(r["id"], r["ending"], r["cost"]) for r in history] == [
        (1, "completed", 2), (2, "tripped", None), (3, "invalid", None), (4, "completed", 3)
    ]  # fmt: skip
    history[0]["values"].clear()
    assert len(tuner.history()[0]["values"]) == len(MIXED)


@pytest.mark.parametrize("method", METHODS)
def test_a_run_that_is_broken_off_anywhere_goes_on_to_the_same_trials(method, tmp_path):
    file, rng = tmp_path / "tuner.json", np.random.default_rng(0)
    arguments = {"parameters": MIXED, "method": method, "seed": 3, "direction": "maximize"}

    def flaky(values):
        if rng.random() < 0.3:
            raise [KeyboardInterrupt, ZeroDivisionError][rng.integers(2)]
        return mixed(values)

    Tuner(**arguments).save(file)
    breaks = 0
    while (done := len((tuner := Tuner.load(file)).history())) < 20:
        try:
            tuner.optimize(flaky, 20 - done, file=file, progress=False)
        except (KeyboardInterrupt, ZeroDivisionError):
            breaks += 1
            assert Tuner.load(file).history() == tuner.history()
    assert breaks > 2 and repr(untimed(tuner)) == repr(untimed(optimized(20, mixed, **arguments)))


def test_ctrl_c_while_it_learns_loses_nothing(tmp_path):
    tuner = Tuner(GAINS)
    learn = tuner._learner.learn

    def interrupted(*arguments):
        if len(tuner.records) == 4:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.05)
        learn(*arguments)

    tuner._learner.learn = interrupted
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        tuner.optimize(bowl, 10, file=tmp_path / "a.json", progress=False)
    signal.signal(signal.SIGINT, usual)
    loaded = Tuner.load(tmp_path / "a.json")
    assert len(loaded.history()) == 5 and loaded.snapshot() == optimized(5).snapshot()


def test_a_slow_trial_is_on_the_disk_before_the_next_begins(tmp_path, monkeypatch):
    file, saved = tmp_path / "a.json", []
    monkeypatch.setattr("wp_controller.tuning.optimize.WORK_PER_SAVE", 0)
    optimized(4, lambda v: saved.append(len(Tuner.load(file).history())) or bowl(v), file=file)
    assert saved == [0, 1, 2, 3]


def test_an_open_trial_with_noise_on_its_commands_is_saved(tmp_path):
    tuner = tuner_of("episodic_reinforce", sigma=np.float32(0.5))
    trial = tuner.ask()
    tuner.save(tmp_path / "a.json")
    with pytest.raises(ValueError, match="needs a policy"):
        Tuner.load(tmp_path / "a.json")
    loaded = Tuner.load(tmp_path / "a.json", POLICY)
    for each in (tuner, loaded):
        each.tell_episode(trial, copy_target(trial))
    assert loaded.ask() == tuner.ask()


def test_a_file_is_not_lost_to_a_new_tuner_or_to_the_size_limit(tmp_path, monkeypatch):
    file, other = tmp_path / "a.json", tmp_path / "notes.txt"
    tuner, before = optimized(5, file=file), file.read_bytes()
    other.write_text("mine")
    for taken, message in (file, "Tuner.load"), (other, "not a saved tuner"):
        with pytest.raises(ValueError, match=message):
            optimized(1, file=taken)
    tuner.optimize(bowl, 5, progress=False)
    monkeypatch.setattr(tuner_file, "MAX_BYTES", len(before))
    with pytest.raises(ValueError, match="limit"):
        tuner.save(file)
    assert file.read_bytes() == before and other.read_text() == "mine"
    assert len([*tmp_path.iterdir()]) == 2
    monkeypatch.setattr(tuner_file, "MAX_BYTES", len(before) - 1)
    with pytest.raises(ValueError, match="limit"):
        Tuner.load(file)


def test_a_damaged_file_or_a_later_format_is_refused(tmp_path):
    file, rng = tmp_path / "a.json", np.random.default_rng(0)
    tuner, data = optimized(3, file=file), file.read_bytes()
    for place in rng.integers(len(data), size=100):
        file.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        try:
            loaded = Tuner.load(file)
        except ValueError:
            continue
        assert loaded.history() == tuner.history()  # the seventeenth digit of a float
    file.write_bytes(data.replace(b'tuner": 1', b'tuner": 2'))
    with pytest.raises(ValueError, match="format 2"):
        Tuner.load(file)


@pytest.mark.parametrize("method", METHODS)
def test_a_snapshot_gives_the_same_values_or_is_refused(method):
    source = optimized(12, method=method)
    data = json.loads(json.dumps(source.snapshot()))
    changes = {"name": "ki"}, {"start": 20}, {"upper": 90}, {"integer": True}, {"group": "a"}
    others = [[KD, KP], [KP], [KP, KD, replace(KD, name="ki")]]
    others += [[replace(KP, **change), KD] for change in changes]
    for tuner in (
        *(Tuner(parameters, method) for parameters in others),
        Tuner(GAINS, method, direction="maximize"),
        Tuner(GAINS, "finite_differences"),
    ):
        before = tuner.snapshot()
        with pytest.raises(ValueError, match="the snapshot is of"):
            tuner.restore(data)
        assert tuner.snapshot() == before
    same = Tuner([Parameter("kp", 10, 1, 500), KD], seed=5)
    stale = same.ask()
    assert same.restore(data) and same.best() == source.best()
    with pytest.raises(ValueError, match="not open"):
        same.tell(stale, 1.0)
    assert not same.restore(data | {"version": -1})


def test_a_format_1_snapshot_needs_no_method_but_as_many_parameters():
    data, parameters = FORMAT_1["weight_perturbation number"]["snapshot"], ToyArm(7).parameters
    named, default = Tuner(parameters, "weight_perturbation"), Tuner(parameters)
    assert named.restore(data) and default.restore(data) and default.ask() == named.ask()
    single = optimized(3, lambda v: v["kp"], [KP], method="weight_perturbation").snapshot()
    for misfit in data, {key: single[key] for key in ("version", "state")}:
        with pytest.raises(ValueError, match="another tuner"):
            Tuner(GAINS).restore(misfit)


def test_the_report_shows_choices_and_scores(tmp_path):
    tuner = optimized(15, lambda values: 7 - mixed(values), MIXED, direction="maximize")
    page = save_report(tuner, tmp_path / "report.html").read_text()
    best = max(record["cost"] for record in tuner.history())
    assert f"The first score was {tuner.history()[0]['cost']:.4g} and the best {best:.4g}" in page
    assert "lu, qr, 1" in page and "false, true" in page and page.count("<img") == 1 + len(MIXED)
    assert "No trial" in save_report(Tuner(GAINS), tmp_path / "report.html").read_text()


WRONG = ["text", [None], {3: 4}, object(), 1j, b"1", np.zeros((2, 2))]
CALLS = {
    "parameters": lambda tuner, bad: Tuner(bad),
    **{
        key: lambda tuner, bad, key=key: Tuner(GAINS, **{key: bad})
        for key in ("method", "seed", "policy", "direction", "loop", "margin", "unknown")
    },
    "sigma": lambda tuner, bad: Tuner(GAINS, "weight_reinforce", sigma=bad),
    "start": lambda tuner, bad: Parameter("a", bad, 0, 1),
    "lower": lambda tuner, bad: Parameter("a", 0, bad, 1),
    "choices": lambda tuner, bad: Parameter("a", 1, choices=bad),
    "function": lambda tuner, bad: tuner.optimize(bad, 1),
    "trials": lambda tuner, bad: tuner.optimize(bowl, bad),
    "result": lambda tuner, bad: tuner.optimize(lambda _: bad, 1, progress=False),
    "file": lambda tuner, bad: tuner.optimize(bowl, 1, file=[bad]),
    "trial": lambda tuner, bad: tuner.tell(bad, 1.0),
    "another's trial": lambda tuner, bad: tuner.tell(Trial(tuner.ask().id, {}), 1.0),
    "terms": lambda tuner, bad: tuner.tell(tuner.ask(), {"": {"a": bad}}),
    "strain": lambda tuner, bad: tuner.tell(tuner.ask(), 1.0, bad),
    "recording": lambda tuner, bad: tuner.tell(tuner.ask(), 1.0, recording=bad),
    "episode": lambda tuner, bad: tuner.tell_episode(tuner.ask(), bad),
    "group": lambda tuner, bad: tuner.tell_tripped(tuner.ask(), [bad]),
    "snapshot": lambda tuner, bad: tuner.restore(bad),
    "state": lambda tuner, bad: tuner.restore(tuner.snapshot() | {"state": bad}),
    "load": lambda tuner, bad: Tuner.load(bad),
    "report": lambda tuner, bad: save_report(bad, "report.html"),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_bad_argument_raises_value_error(call):
    tuner = Tuner(GAINS)
    for bad in WRONG:
        with pytest.raises(ValueError):
            CALLS[call](tuner, bad)
    assert tuner.history() == []


def test_every_example_in_the_docs_runs(tmp_path, monkeypatch):
    page, names = (Path(__file__).parent.parent / "docs/python.md").read_text(), {}
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    assert len(Tuner.load("tuner.json").history()) == 100
