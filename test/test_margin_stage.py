"""The margin stage of a whole run, on a linear arm whose true margins are known."""

from contextlib import closing
from dataclasses import replace

import linear_arm as arm
import numpy as np
import pytest
from linear_arm import SOFT

from wp_controller import Parameter
from wp_controller.core.trial import Episode
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.tuning import margin
from wp_controller.tuning.journal import Journal, read_journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session
from wp_controller.tuning.settings import RunSettings
from wp_controller.tuning.summary import summary


class LinearRig(Rig):
    """Unstable gains trip. `floor` is the share of its start to which a gain may fall."""

    loop = arm.loop()

    def __init__(self, margins, start=SOFT, floor=0.1, free=(1, 1)):
        self.margins = margins
        self.parameters = [Parameter(n, v, floor * v, 100 * v, n[0]) for n, v in start.items()]
        self.free = free

    def run(self, trial):
        if not arm.stable(trial.values):
            return Episode("tripped", reason="it is unstable")
        recording = arm.run(trial.values, trial.probe, trial.id, free=self.free)
        recording = replace(recording, joints=arm.JOINTS)
        return Episode("completed", arm.cost(recording), recording=recording)

    def tune(self, folder, method, trials, afresh=False):
        if afresh:
            journal = Journal.reopen(folder, {"trials": trials, "afresh": True})
        else:
            journal = Journal.create(folder, {"settings": {}, "parameters": []})
        with closing(journal):
            session = Session(RunSettings(method=method, trials=trials), self, journal)
            return tune(session, self.parameters)


def test_the_result_of_a_method_that_does_not_probe_is_lowered_to_the_margins(
    tmp_path, monkeypatch
):
    fits, fit = [], margin.response_of
    monkeypatch.setattr(margin, "response_of", lambda *given: fits.append(given) or fit(*given))
    result = LinearRig(Margins(3, 30)).tune(tmp_path, "fitted_perturbation", 26)
    learned = [record["best"] for record in read_journal(tmp_path) if "best" in record][-1]
    assert result["improved"] and result["trials_by_phase"]["margin"] == 2
    assert arm.margins(learned)[0] < 9
    gain_db, phase_deg = arm.margins(result["values"])
    assert gain_db > 9.2 and phase_deg > 29 and result["margins_kept"]
    assert [len(recordings) for _, recordings in fits] == [1, 2]  # each set is fitted only once


@pytest.mark.parametrize(
    "method, trials, more", [("frequency_response", 12, 9), ("fitted_perturbation", 18, 13)]
)
def test_a_run_that_gets_more_trials_has_its_margins_checked_afresh(tmp_path, method, trials, more):
    rig = LinearRig(Margins(2, 30))
    first = rig.tune(tmp_path, method, trials)
    result = rig.tune(tmp_path, method, first["trials"] + more, afresh=True)
    before, after = first["trials_by_phase"], result["trials_by_phase"]
    assert after["learn"] > before["learn"] and after["after"] >= before["after"] + 3
    assert after.get("margin", 0) == 2 * before.get("margin", 0)
    assert result["improved"] and result["margins_kept"]


def test_gains_are_not_handed_over_if_the_bounds_rule_the_margins_out(tmp_path):
    result = LinearRig(Margins(30), floor=1).tune(tmp_path, "frequency_response", 3)
    assert not result["improved"] and "margins of 30 times" in result["reason"]
    assert result["values"] == SOFT


def test_present_gains_that_lack_the_margins_are_called_out(tmp_path):
    start = {name: 2 * value for name, value in SOFT.items()}
    assert arm.margins(start)[0] < 20 * np.log10(10)
    result = LinearRig(Margins(10), start).tune(tmp_path, "frequency_response", 11)
    assert not result["improved"] and not result["margins_kept"] and not result["tripped"]
    assert "cost more" in summary(result) and "`learned` in result.json" in summary(result)


def test_margins_that_were_not_measured_are_not_said_to_be_kept(tmp_path):
    result = LinearRig(Margins(), free=(0, 0)).tune(tmp_path, "measure", 5)
    assert result["margins"] == {} and not result["margins_kept"]
    assert "No joint answered" in summary(result)
