"""Peak error, overshoot and settling time, and their terms in the cost."""

import sys
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from wp_controller import schema
from wp_controller.core.recording import Recording
from wp_controller.motion import figures
from wp_controller.motion import terms as term_files
from wp_controller.motion.cost import JointCost
from wp_controller.motion.limits import band_pass, band_passed
from wp_controller.motion.path import Motion
from wp_controller.motion.settings import CostSettings, LimitSettings, PerJoint, weight

MOVE = Motion.stops([0, 1, 2], np.array([[0, 0, 0], [1, -1, 0], [1, -1, 0.0]]))


def recording(excess, rate=500, motion=MOVE):
    """Every joint is `excess(time)` rad above its reference."""
    time = np.arange(2 * rate + 1) / rate
    reference, velocity, _ = motion.along(time).swapaxes(0, 1)
    position = reference + excess(time)[:, None]
    return Recording(time, reference, velocity, position, velocity, 0 * position)


def decay(time):
    return np.where(time >= 1, 0.01 * np.exp(-(time - 1) / 0.1), 0.0)


@pytest.mark.parametrize("rate", [100, 1000])
def test_the_figures_of_an_error_that_decays(rate):
    trial = recording(decay, rate)
    assert figures.peak_error(trial) == pytest.approx(0.01)
    assert figures.rms_error(trial) == pytest.approx(0.01 * np.sqrt(0.05 / 2), rel=0.06)
    assert figures.overshoot(trial) == pytest.approx([0.01, 0, 0])  # the second joint lags
    for band in (0.002, 0.0002):
        expected = 0.1 * np.log(0.01 / band) * np.array([1, 1, 0])
        assert figures.settling_time(trial, band) == pytest.approx(expected, abs=0.025)


def test_a_joint_that_never_settles_counts_the_whole_stop():
    assert figures.settling_time(recording(np.ones_like)) == pytest.approx([1, 1, 0], abs=0.025)


def test_an_error_under_way_or_at_a_turn_is_no_overshoot():
    swing = Motion(
        np.array([0, 1, 2.0]), np.array([[0, 2, 0], [1, 0, -2], [0, -2, 0.0]])[..., None]
    )
    trial = recording(np.ones_like, motion=swing)
    assert figures.overshoot(trial) == 0 and figures.settling_time(trial) == 0


def terms(**weights):
    return JointCost("abc", CostSettings(**weights), LimitSettings(), False, "ab")(recording(decay))


def test_a_figure_is_a_term_only_when_it_has_a_weight():
    plain = terms()
    assert list(plain["a"]) == ["tracking", "roughness"]
    weighed = terms(peak=(1.0,), overshoot=(2.0,), settling=(1.0, 0.0, 0.0), settling_band=(0.001,))
    extra = {"peak": 4, "overshoot": 50, "settling": np.log(10) + 0.18}
    assert weighed["a"] == pytest.approx(plain["a"] | extra, abs=0.05)
    assert weighed["b"] == pytest.approx(plain["b"] | {"peak": 4, "overshoot": 0, "settling": 0})


def test_an_empty_list_of_weights_is_a_weight_of_zero():
    assert terms()["a"]["tracking"] > 0 and terms(tracking=())["a"]["tracking"] == 0


def test_each_weight_has_a_file_and_each_file_a_weight():
    files = {path.stem for path in Path(term_files.__file__).parent.glob("[a-z]*.py")}
    assert files == {field.name for field in fields(CostSettings) if "weight" in field.metadata}


def test_a_new_term_takes_one_file_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "effort.py").write_text("def cost(recording, _):\n    return recording.command**2")
    monkeypatch.setattr(term_files, "__path__", [*term_files.__path__, str(tmp_path)])

    @dataclass(frozen=True)
    class Extended(CostSettings):
        effort: PerJoint = weight(0.0, "The weight of the mean square command")  # noqa: RUF009

    cost = JointCost("abc", schema.build(Extended, {"effort": "0.5"}), LimitSettings(), True, "a")
    del sys.modules[f"{term_files.__name__}.effort"]
    trial = recording(decay)
    trial.command[:] = 4
    assert cost(trial)["a"] == pytest.approx(terms()["a"] | {"effort": 8})


@pytest.mark.parametrize("ticks", [1, 2, 3000])
@pytest.mark.parametrize("period", [0, 0.001, 0.02, 1])
def test_the_filter_for_shaking_is_the_one_that_its_coefficients_describe(ticks, period):
    signals = np.random.default_rng(0).normal(size=(ticks, 2))
    expected = lfilter(*band_pass(period), signals, axis=0)
    assert np.abs(band_passed(signals, period) - expected).max() < 1e-11
