"""Several motions as one route, and the runs that judge a result on each of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from wp_controller import Correction, Recording
from wp_controller.core.trial import Episode, Variant
from wp_controller.motion.files import write_csv
from wp_controller.motion.path import Motion, tour
from wp_controller.motion.route import HELD_OUT, Route
from wp_controller.motion.settings import MotionSettings
from wp_controller.rigs.trajectory_controller.scoring import Scorer
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.tuning.corrector import corrected
from wp_controller.tuning.journal import Journal
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session

JOINTS = ("a", "b")
MOTION = MotionSettings({"a": (0.0, 0.4, -0.3), "b": (0.1, -0.2, 0.5)}, held_out={"a": (-0.2,)})


def motion_file(path, poses):
    motion = Motion.stops(1.5 * np.arange(len(poses)), np.array(poses))
    times = np.linspace(0, motion.duration, round(100 * motion.duration) + 1)
    write_csv(path, JOINTS, times, motion.along(times)[:, 0])
    return str(path)


def test_waypoints_alone_are_their_closed_tour():
    path = Route.of(replace(MOTION, held_out={}), JOINTS).path
    assert np.array_equal(path.knots, tour(MOTION, JOINTS, closed=True).knots)


@pytest.mark.parametrize("seed", range(6))
def test_any_variant_is_smooth_closed_no_faster_and_on_the_route(tmp_path, seed):
    rng = np.random.default_rng(seed)
    files = [motion_file(tmp_path / f"{k}.csv", rng.uniform(-1, 1, (3, 2))) for k in range(2)]
    route = Route.of(replace(MOTION, files=files), JOINTS)
    judged = [leg.name for leg in route.legs if leg.judged]
    assert judged == ["waypoints", "0.csv", "1.csv", HELD_OUT]
    path = route.varied(Variant(rng.uniform(0.5, 1), seed % 2, seed % 3)).path
    assert np.array_equal(path.start, route.path.start) and np.allclose(path.end, path.start)
    assert np.all(path.extent().speed <= route.path.extent().speed + 1e-9)
    positions = path.along(np.arange(0, path.duration, 0.002))[:, 0]
    assert np.abs(np.diff(positions, 2, axis=0)).max() / 0.002**2 < 10
    assert all(np.abs(route.path.nearest(pose)[1]).max() < 0.02 for pose in positions[::500])


def test_a_file_that_has_changed_is_read_again(tmp_path):
    for poses in ([[0, 0], [1, 1.0]], [[0, 0], [0.5, 0.5], [0.2, 0.2]]):
        files = (motion_file(tmp_path / "pick.csv", poses),)
        route = Route.of(MotionSettings(files=files), JOINTS)
        assert route.legs[0].motion.end == pytest.approx(poses[-1])


class Interrupted(Exception):
    pass


class LaggingArm(Rig):
    """Position drives with a lag and a sag, both by payload. `trips` picks trials that trip."""

    def __init__(self, settings, lags=(0.05,), trips=lambda trial: False, most=99):
        self.route, self.payloads = settings.route, settings.motion.payloads
        self.blank_correction = Correction(JOINTS, 0.004)
        self._score = Scorer(settings, "position", JOINTS)
        self._lags, self._trips, self._most, self.trials = lags, trips, most, []

    def run(self, trial):
        if len(self.trials) == self._most:
            raise Interrupted
        self.trials.append(trial)
        if self._trips(trial):
            return Episode("tripped", reason="shaking")
        route = self.route.varied(trial.variant)
        times = np.arange(0, route.path.duration, 0.004)
        wanted, speed, _ = route.path.along(times).transpose(1, 0, 2)
        command = corrected(route, trial.correction) if trial.correction else route.path
        sent, pole = command.along(times)[:, 0], np.exp(-0.004 / self._lags[trial.variant.payload])
        position = sent[0] + lfilter([1 - pole], [1, -pole], sent - sent[0], axis=0)
        position += np.random.default_rng(trial.id).normal(0, 5e-5, sent.shape) - 0.003
        recording = Recording(times, wanted, speed, position, speed, sent, joints=JOINTS)
        return self._score(Episode("completed", recording=recording), route, None)


def run(folder, payloads=(), resume=False, **arm):
    motion = replace(MOTION, payloads=payloads)
    settings = ArmSettings(method="correction", trials=20, joints=JOINTS, motion=motion)
    folder.mkdir(exist_ok=True)
    header = {"settings": {}, "parameters": []}
    journal = Journal.reopen(folder) if resume else Journal.create(folder, header)
    rig = LaggingArm(settings, **arm)
    try:
        return tune(Session(settings, rig, journal), []), rig.trials
    finally:
        journal.close()


def test_a_correction_is_validated_on_motion_that_it_did_not_learn_from(tmp_path):
    result, trials = run(tmp_path)
    assert result["improved"] and result["trials"] <= 15
    lessons = trials[: result["trials_by_phase"]["learn"]]
    assert lessons
    assert all(trial.variant.rate < 1 and not trial.variant.held_out for trial in lessons)
    assert [row["motion"] for row in result["motions"]] == ["waypoints", HELD_OUT]
    for row in result["motions"]:
        assert row["before"]["rms"] > 10 * row["after"]["rms"]
        assert 0.002 < row["before"]["rms_without_delay"] < row["before"]["rms"] / 2
    saved = Correction.load(tmp_path / result["correction"]).snapshot()
    assert saved in [trial.correction.snapshot() for trial in trials if trial.correction]


def test_a_resumed_run_ends_as_one_that_never_stopped(tmp_path):
    whole, _ = run(tmp_path / "whole")
    for most, resume in ((2, False), (5, True), (3, True)):  # it stops after trials 2, 7 and 10
        with pytest.raises(Interrupted):
            run(tmp_path / "parts", most=most, resume=resume)
    result, trials = run(tmp_path / "parts", resume=True)
    assert result["trials_by_phase"] == whole["trials_by_phase"]
    assert len(trials) == whole["trials"] - 10
    assert result["cost_after"] == pytest.approx(whole["cost_after"], 0.05)


def test_after_a_trip_it_goes_on_from_a_correction_that_has_run(tmp_path):
    result, trials = run(tmp_path, trips=lambda trial: trial.id == 3)
    assert trials[3].correction is trials[1].correction and result["improved"]


@pytest.mark.parametrize("lag, kept", [(0.06, True), (0.01, False)])
def test_the_result_has_to_be_no_worse_with_any_payload(tmp_path, lag, kept):
    result, trials = run(tmp_path, payloads=("none", "box"), lags=(0.05, lag))
    assert result["improved"] == kept and ("with the payload box" in result["reason"]) != kept
    mounted = [trial.variant.payload for trial in trials]
    assert mounted == sorted(mounted) and sum(mounted) == (2 if kept else 4)
