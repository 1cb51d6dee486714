"""A trial's recording: its file, and the filter that its cost shares with the limits."""

import csv

import numpy as np
import pytest
from scipy.signal import lfilter

from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.motion.limits import Monitor, band_pass
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import LimitSettings
from wp_controller.tuning.recordings import (
    BLOCK,
    SIGNALS,
    load_recording,
    load_signals,
    save_recording,
)


@pytest.mark.parametrize("with_effort", [False, True])
def test_a_recording_comes_back_from_its_file_whatever_the_joints_are_called(tmp_path, with_effort):
    joints, file = ('left/arm, "1"', "é"), tmp_path / "trial.csv"
    signals = np.random.default_rng(0).normal(size=(5 + with_effort, 30, 2))
    recording = Recording(np.arange(30) / 250, *signals, joints=joints)
    save_recording(file, recording)
    loaded = load_recording(file)
    assert loaded.joints == joints and (loaded.effort is not None) == with_effort
    for name in ("time", *SIGNALS[: len(signals)]):
        assert getattr(loaded, name) == pytest.approx(getattr(recording, name), 1e-9)
    with file.open(newline="") as text:
        rows = list(csv.DictReader(text))
    assert float(rows[3]["error/é"]) == pytest.approx(recording.error[3, 1])
    _, _, some = load_signals(file, ["error", "effort"])
    assert some["error"] == pytest.approx(recording.error) and ("effort" in some) == with_effort
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(BadInput, match="not a recording"):
        load_signals(file, ["position"])
    file.write_text("time\nnonsense\n")
    with pytest.raises(BadInput, match="not a recording"):
        load_recording(file)


def test_a_long_recording_comes_back_whole_unless_it_is_past_the_limit(tmp_path, monkeypatch):
    file, time = tmp_path / "trial.csv", np.arange(2 * BLOCK + 1.0)
    save_recording(file, Recording(time, *[time[:, None]] * 5, joints=("a",)))
    assert np.array_equal(load_recording(file).command[:, 0], time)
    monkeypatch.setattr("wp_controller.tuning.recordings.MAX_BYTES", file.stat().st_size - 1)
    with pytest.raises(BadInput, match="limit"):
        load_recording(file)


def test_a_joint_without_readings_does_not_spoil_the_others():
    signal = np.array([[1.0, np.nan, 3.0]])
    chosen = Recording(np.zeros(1), *[signal] * 5, joints=("a", "b", "c")).of(["c", "d", "a"])
    assert chosen.velocity.tolist() == [[3, 0, 1]] and chosen.effort is None


@pytest.mark.parametrize("rate", [100, 250, 1000])
@pytest.mark.parametrize("frequency", [3, 12, 35])
def test_the_cost_and_the_limits_mean_the_same_by_shaking(rate, frequency):
    times = np.arange(3 * rate) / rate
    velocity = 0.02 * np.sin(2 * np.pi * frequency * times)
    monitor, shares = Monitor(LimitSettings(), ["a"]), []
    for time, value in zip(times, velocity, strict=True):
        monitor.check(Sample(time, np.zeros(1), np.array([value]), None), np.zeros((2, 1)))
        shares.append(monitor.take_strain()["a"])
    shaking = lfilter(*band_pass(1 / rate), velocity / 0.1)
    assert np.mean(np.square(shares[rate:])) == pytest.approx(np.mean(shaking[rate:] ** 2), 0.01)
