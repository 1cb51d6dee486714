"""The journal survives being cut off anywhere."""

import json
import os
import subprocess

import numpy as np
import pytest
from test_validation import PARAMETERS, Function, bowl

from wp_controller.errors import BadInput, Stopped
from wp_controller.learners.weight_perturbation import WeightPerturbation
from wp_controller.tuning.journal import Journal, read_journal, run_folder
from wp_controller.tuning.loop import tune
from wp_controller.tuning.session import Session
from wp_controller.tuning.settings import RunSettings

HEADER = {"settings": {}, "parameters": []}
SETTINGS = RunSettings(trials=30, stop_early=False)


class Killed(BaseException):
    pass


def run(journal, cost=bowl):
    try:
        return tune(Session(SETTINGS, Function(cost), journal), PARAMETERS)
    finally:
        journal.close()


def dying_at(last):
    def cost(trial):
        if trial.id >= last:
            raise Killed
        return bowl(trial)

    return cost


def test_a_last_line_torn_at_any_byte_costs_only_its_own_trial(tmp_path):
    expected, rng = (
        run(Journal.create(run_folder(tmp_path / "whole"), HEADER)),
        np.random.default_rng(0),
    )
    for case in range(8):
        folder = run_folder(tmp_path / str(case))
        with pytest.raises(Killed):
            run(Journal.create(folder, HEADER), dying_at(rng.integers(2, 28)))
        data = (folder / "journal.jsonl").read_bytes()
        lost = [0, 1, 2][case] if case < 3 else rng.integers(len(data.splitlines()[-1]))
        (folder / "journal.jsonl").write_bytes(data[: len(data) - lost] + b"\0" * 9 * (case == 5))
        assert run(Journal.reopen(folder)) == expected
        ids = [record["id"] for record in read_journal(folder) if "id" in record]
        assert ids == sorted(set(ids)) and len(ids) == expected["trials"]


def test_a_snapshot_of_another_version_goes_on_from_the_best_values(tmp_path, monkeypatch):
    with pytest.raises(Killed):
        run(Journal.create(tmp_path, HEADER), dying_at(15))
    best = [*read_journal(tmp_path)][-1]["best"]
    monkeypatch.setattr(WeightPerturbation, "VERSION", 99)
    assert run(Journal.reopen(tmp_path))["improved"]
    following = next(record for record in read_journal(tmp_path) if record.get("id", 0) > 15)
    assert all(abs(np.log(following["values"][name] / best[name])) < 0.7 for name in best)


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "empty"),
        ('{"event": "start", "format": 3}\n', "reads formats 1 to 2"),
        ('START\n{"event": "trial"}\n{"event": "resume"}\n', "line 2"),
        ('START\n<<<<<<< HEAD\n{"event": "resume"}\n', "line 2"),
        ('START\n{"event": "resume"},\n', "line 2"),
        pytest.param("[" * 100_000, "line 1", id="deep"),
    ],
)
def test_damage_is_named_and_nothing_is_cut(tmp_path, text, words):
    text = text.replace("START", json.dumps({"event": "start", "format": 1, **HEADER}))
    (tmp_path / "journal.jsonl").write_text(text)
    with pytest.raises(BadInput, match=words):
        Journal.reopen(tmp_path)
    assert (tmp_path / "journal.jsonl").read_text() == text


def test_a_line_past_the_limit_is_neither_written_nor_cut_off(tmp_path, monkeypatch):
    journal, long = Journal.create(tmp_path, HEADER), {"event": "stop", "reason": "x" * 1000}
    journal.append(long)
    before = (tmp_path / "journal.jsonl").read_bytes()
    monkeypatch.setattr("wp_controller.tuning.journal.MAX_LINE", 500)
    with pytest.raises(Stopped, match="limit"):
        journal.append(long)
    journal.close()
    with pytest.raises(BadInput, match="line 2: longer than"):
        Journal.reopen(tmp_path)
    assert (tmp_path / "journal.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    "text", ["[]", "{}", "[" * 100_000, None], ids=["list", "empty", "deep", "large"]
)
def test_a_snapshot_that_is_wrong_or_past_the_limit_is_passed_over(tmp_path, monkeypatch, text):
    with pytest.raises(Killed):
        run(Journal.create(tmp_path, HEADER), dying_at(4))
    journal = Journal.reopen(tmp_path)
    assert journal.snapshot(3)
    if text:
        (tmp_path / "learner-1.json").write_text(text)
    else:
        monkeypatch.setattr("wp_controller.tuning.journal.MAX_SNAPSHOT", 10)
    assert journal.snapshot(3) is None
    journal.close()


def test_runs_begun_in_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({run_folder(None) for _ in range(5)}) == 5


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_loses_no_trial(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", tmp_path]).returncode:
        pytest.skip("cannot mount a small disk")
    try:

        def cost(trial):
            if trial.id == 10:
                subprocess.run(["dd", "if=/dev/zero", f"of={tmp_path}/filler"], capture_output=True)
            return bowl(trial)

        rig, journal = Function(cost), Journal.create(tmp_path, HEADER)
        with pytest.raises(Stopped, match="No space left"):
            tune(Session(SETTINGS, rig, journal), PARAMETERS)
        journal.close()
        assert [r["id"] for r in read_journal(tmp_path) if "id" in r] == [t.id for t in rig.trials]
        (tmp_path / "filler").unlink()
        assert run(Journal.reopen(tmp_path))["improved"]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_kill_before_the_first_record_leaves_a_folder_that_a_new_run_can_take(tmp_path):
    (tmp_path / "journal.jsonl").touch()
    Journal.create(run_folder(tmp_path), {"settings": {}, "parameters": []}).close()
    assert [record["event"] for record in read_journal(tmp_path)] == ["start"]
    for again in (lambda: run_folder(tmp_path), lambda: Journal.create(tmp_path, {})):
        with pytest.raises(BadInput, match="run"):
            again()
