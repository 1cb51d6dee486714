"""The learned correction, on a small model of position drives."""

import copy
import json
import re
import zlib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from wp_controller import Correction
from wp_controller.errors import BadInput
from wp_controller.learners.correction import pure_delay, signals
from wp_controller.learners.correction.bounds import Bounds
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.snapshot import LARGEST_FILE

PERIOD = 0.01
JOINTS = ["shoulder", "elbow", "wrist"]


def follow(command, period=PERIOD, delay=0.03, integral=0.0, encoder=1e-4):
    """Second-order drives with delay, friction, a sag that couples them, and an encoder."""
    sent = command[
        np.maximum(np.arange(-round(0.5 / period), len(command)) - round(delay / period), 0)
    ]
    q, v, seen, substeps = sent[0].copy(), np.zeros(sent.shape[1]), [], round(period / 0.005) or 1
    wound = 0.02 * np.cos(q + np.roll(q, 1)) * (integral > 0)
    for target in sent:
        seen.append(q)
        for _ in range(substeps):
            wound += period / substeps * integral * (target - q)
            pull = target - q + wound - 0.02 * np.cos(q + np.roll(q, 1)) - 0.002 * np.tanh(v / 0.02)
            v = v + period / substeps * (900 * pull - 42 * v)
            q = q + period / substeps * v
    return encoder * np.rint(np.array(seen[-len(command) :]) / encoder)


def moves(stops, period=PERIOD, seconds=1.0):
    """Minimum-jerk moves through the stops, from the first tick to the last."""
    stops = np.array(stops, float)
    phase = np.linspace(0, len(stops) - 1, round((len(stops) - 1) * seconds / period) + 1)
    leg = np.minimum(phase.astype(int), len(stops) - 2)
    s = (phase - leg)[:, None]
    return stops[leg] + (stops[leg + 1] - stops[leg]) * (10 * s**3 - 15 * s**4 + 6 * s**5)


def tour(seed, joints=3, **timing):
    stops = np.random.default_rng(seed).uniform(-0.4, 0.4, (2, joints))
    return moves([np.zeros(joints), *stops, np.zeros(joints)], **timing)


def train(correction, paths, **drives):
    for path in paths:
        command = correction.command(path)
        assert correction.learn(path, command, follow(command, correction.period, **drives))
    return correction


def gain(correction, path, **drives):
    commands = path, correction.command(path)
    before, after = (follow(x, correction.period, **drives) - path for x in commands)
    return np.sqrt(np.mean(before**2) / np.mean(after**2))


def resigned(snapshot):
    body = {key: value for key, value in snapshot.items() if key != "checksum"}
    return {**body, "checksum": zlib.crc32(json.dumps(body, sort_keys=True).encode())}


@pytest.fixture(scope="module")
def learned():
    return train(Correction(JOINTS, PERIOD), [tour(seed) for seed in (0, 1, 2, 3, 3)])


@pytest.fixture
def trained(learned):
    return copy.deepcopy(learned)


def test_it_changes_nothing_before_the_first_trial():
    assert np.array_equal(Correction(JOINTS, PERIOD).command(tour(0)), tour(0))


def test_paths_that_never_ran_improve_with_the_first_trial_and_tenfold_with_three():
    correction = Correction(JOINTS, PERIOD)
    for seed, least in enumerate((1.5, 1.5, 10)):
        train(correction, [tour(seed)])
        assert min(gain(correction, tour(other)) for other in (10, 11, 12)) > least


# Nine joints are modelled in two blocks.
@pytest.mark.parametrize(("joints", "period"), [(1, 0.02), (2, 0.001), (9, 0.01)])
def test_other_sizes_and_rates(joints, period):
    correction = Correction([f"joint{j}" for j in range(joints)], period)
    train(correction, [tour(seed, joints, period=period) for seed in range(2)])
    assert gain(correction, tour(9, joints, period=period)) > 4


def test_one_motion_at_other_speeds_serves_a_speed_that_never_ran():
    paths = [tour(0, seconds=seconds)[::way] for seconds in (2, 1) for way in (1, -1)]
    correction = train(Correction(JOINTS, PERIOD), paths)
    assert gain(correction, tour(0, seconds=1.2)) > 30
    assert gain(correction, tour(1)) > 3


def test_a_repeated_path_gets_finer_and_stays_so(trained):
    path = tour(20)
    general = gain(trained, path)
    assert not train(trained, [path]).is_repeated(path)
    assert train(trained, [path]).is_repeated(path)
    assert gain(train(trained, [path] * 10), path) > max(general, 100)


def test_drives_with_an_integrator():
    correction = train(Correction(JOINTS, PERIOD), [tour(seed) for seed in range(3)], integral=3)
    assert gain(correction, np.pad(tour(9), [(20, 100), (0, 0)], mode="edge"), integral=3) > 15


def test_a_slow_path_on_a_coarse_encoder_builds_up_no_ripple():
    path = tour(0, joints=1, seconds=4)
    correction = train(Correction(["joint"], PERIOD), [path] * 20, encoder=0.003)
    offset = correction.command(path) - path
    assert np.abs(np.diff(offset[20:-20], 2, axis=0)).max() / PERIOD**2 < 0.3


def test_a_ripple_that_the_command_cannot_remove_does_not_wind_the_offset_up():
    path, correction = tour(0, joints=1), Correction(["joint"], PERIOD)
    ripple = 1e-4 * np.sin(25 * PERIOD * np.arange(len(path)))[:, None]
    offsets = []
    for _ in range(200):
        command = correction.command(path)
        correction.learn(path, command, path - ripple)
        offsets.append(np.ptp(command - path))
    assert correction.is_repeated(path) and offsets[-1] < 1.1 * offsets[99]


@pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo")
def test_the_stand_in_follows_ten_times_better(monkeypatch):
    from benchmarks.servo import stand_in

    monkeypatch.setattr(stand_in, "SPEEDS", (0.7, -1.0))
    monkeypatch.setattr(stand_in, "MARKS", (2,))
    new_speed, other_path, repeated = stand_in.heat(stand_in.DRIVES["default"], seed=0)
    assert new_speed > 20 and other_path > 10 and repeated > 2 * new_speed


@pytest.mark.parametrize("ticks", [1, 700, 3000])
def test_long_kernels_filter_as_a_direct_sum_does(monkeypatch, ticks):
    signal = np.random.default_rng(0).normal(size=(2, ticks))
    by_fft = signals.derivatives(signal, 0.001, lead=0.03)
    monkeypatch.setattr(signals, "LONG_KERNEL", np.inf)
    direct = signals.derivatives(signal, 0.001, lead=0.03)
    assert np.allclose(by_fft, direct, rtol=1e-9, atol=1e-8)


def test_a_repeated_path_is_recognised_when_resampled_and_no_other_is(trained):
    path = tour(3)
    noisy = path + 1e-6 * np.random.default_rng(0).standard_normal(path.shape)
    assert trained.is_repeated(noisy) and trained.is_repeated(path[:-1])
    assert all(trained.is_repeated(tour(3, period=period), period) for period in (0.001, 0.1))
    detour = path.copy()
    detour[100:110, 1] += 0.02
    for other in (path[::-1], path + 0.02, tour(3, seconds=1.05), detour):
        assert not trained.is_repeated(other)


def test_a_run_without_the_correction_leaves_a_repeated_path_alone(trained):
    path = tour(3)
    before = gain(trained, path)
    trained.learn(path, path, follow(path))
    assert trained.is_repeated(path) and gain(trained, path) > 0.8 * before


def test_a_repeated_path_whose_error_soars_falls_back_on_the_general_correction(trained):
    path = tour(3)
    command = trained.command(path)
    trained.learn(path, command, follow(command) + 0.1)
    assert not trained.is_repeated(path)


def test_a_bump_in_one_trial_is_not_learned(trained):
    path = tour(4)
    command = trained.command(path)
    measured = follow(command)
    measured[130:170] += 0.05 * np.hanning(40)[:, None]
    trained.learn(path, command, measured)
    assert gain(trained, tour(10)) > 10


def test_a_trial_in_which_a_joint_stalled_is_left_out(trained):
    path, before = moves([[0, 0, 0], [0.5, 0.5, 0.5]]), trained.snapshot()
    assert not trained.learn(path, path, follow(path) * [1, 0, 1])
    assert trained.snapshot() == before


@pytest.mark.parametrize("period", [0.001, PERIOD, 0.05])
def test_the_ends_have_the_static_offset(trained, period):
    steady = np.linspace([0, 0, 0], [0.2, 0.1, -0.3], round(1 / period))
    for path in (tour(3, period=period), moves([[0, 0.1, 0], [0.3, -0.2, 0.1]], period), steady):
        command = trained.command(path, period)
        for end, neighbour in ((0, 1), (-1, -2)):
            offset = trained.at_rest(path[end])
            assert np.abs(offset).min() > 0.01
            assert np.array_equal(command[end], path[end] + offset)
            if period <= PERIOD:
                assert np.allclose(command[neighbour] - path[neighbour], offset, 0, 1e-12)


@pytest.mark.parametrize("ticks", [1, 2, 3, 7, 200])
def test_a_path_that_keeps_still_gets_the_static_offset(trained, ticks):
    pose = np.array([0.1, -0.2, 0.3])
    offset = trained.command(np.tile(pose, (ticks, 1))) - pose
    assert np.allclose(offset, trained.at_rest(pose), 0, 1e-7)


def test_a_coarser_sampling_gives_nearly_the_same_command(trained):
    for path in (tour(3), tour(10)):
        assert np.abs(trained.command(path[::2], 0.02) - trained.command(path)[::2]).max() < 2e-3


def test_it_fades_far_away_and_at_high_speed(trained):
    assert np.array_equal(trained.command(tour(10) + 3), tour(10) + 3)
    assert not trained.at_rest([0, 0, 3]).any()
    dash = tour(0, seconds=0.15)
    assert np.abs(trained.command(dash) - dash).max() < 0.025  # the sag is left


def test_a_joint_that_never_moved_gets_no_lead():
    paths = [tour(seed) * [1, 1, 0] for seed in range(3)]
    path = moves([[0, 0, 0], [0, 0, 0.4]])
    offset = train(Correction(JOINTS, PERIOD), paths).command(path) - path
    assert np.ptp(offset[:, 2]) < 0.003


def assert_within(bounds, path, offset, period):
    """The arrays have shape (ticks, joints)."""
    steps = np.diff(offset, axis=0, prepend=offset[:1], append=offset[-1:])
    assert np.all(np.abs(offset) <= bounds["max_offset"] + 1e-11)
    assert np.all(np.abs(steps) <= bounds["max_speed"] * period + 1e-11)
    assert np.all(np.abs(np.diff(steps, axis=0)) <= bounds["max_acceleration"] * period**2 + 1e-11)
    assert np.all(path + offset <= np.maximum(bounds["upper"], path) + 1e-11)
    assert np.all(path + offset >= np.minimum(bounds["lower"], path) - 1e-11)


def any_bounds(rng):
    return {
        "max_offset": 10 ** rng.uniform(-3, 0, 3),
        "max_speed": 10 ** rng.uniform(-2, 1, 3),
        "max_acceleration": 10 ** rng.uniform(-1, 3, 3),
        "lower": -rng.uniform(0.05, 1, 3),
        "upper": rng.uniform(0.05, 1, 3),
    }


def any_signal(rng, ticks):
    noise = rng.standard_normal((ticks, 3))
    smooth = np.sin(np.arange(ticks)[:, None] * rng.uniform(0, 0.1, 3))
    kinds = (noise, np.cumsum(noise, axis=0) / 20, np.sign(smooth), smooth, 0 * noise)
    return 10 ** rng.uniform(-2, 1) * kinds[rng.integers(len(kinds))]


def test_the_bounds_hold_for_any_offset():
    rng = np.random.default_rng(0)
    for _ in range(200):
        bounds, period = any_bounds(rng), 10 ** rng.uniform(-3, -1)
        ticks = rng.choice([1, 2, 3, 5, 40, 600])
        path, offset = any_signal(rng, ticks), any_signal(rng, ticks)
        assert_within(bounds, path, Bounds(**bounds).apply(path.T, offset.T, period).T, period)


@pytest.mark.parametrize("seed", range(4))
def test_the_bounds_hold_after_learning_nonsense(seed):
    rng = np.random.default_rng(seed)
    bounds, period = any_bounds(rng), 10 ** rng.uniform(-3, -1)
    correction = Correction(JOINTS, period, **bounds)
    for ticks in rng.choice([2, 3, 30, 300], 3):
        path = any_signal(rng, ticks)
        for _ in range(2):
            command = correction.command(path)
            correction.learn(path, command, command + any_signal(rng, ticks))
        for asked in (path, any_signal(rng, 200), tour(seed)):
            assert_within(bounds, asked, correction.command(asked) - asked, period)


@pytest.mark.parametrize(
    "bounds",
    [{"max_offset": 0.04}, {"max_speed": 0.1}, {"max_acceleration": 1.0}, {"upper": 0.41}],
)
def test_a_bound_that_bites_keeps_the_ends_and_some_gain_and_adds_no_kink(bounds):
    path = moves([[0, 0, 0], [0.4, 0.4, -0.4], [-0.3, 0, 0.4]])
    free = train(Correction(JOINTS, PERIOD), [path]).command(path) - path
    correction = train(Correction(JOINTS, PERIOD, **bounds), [path])
    offset = correction.command(path) - path
    assert np.abs(offset - free).max() > 0.005 and gain(correction, path) > 1.2
    assert np.allclose(offset[[0, -1]], [correction.at_rest(path[k]) for k in (0, -1)], 0, 1e-12)
    assert np.abs(np.diff(offset, 2, axis=0)).max() <= 1.5 * np.abs(np.diff(free, 2, axis=0)).max()


def test_loading_gives_the_same_commands_and_the_same_learning(trained, tmp_path):
    trained.save(tmp_path / "correction.json")
    loaded = Correction.load(str(tmp_path / "correction.json"))
    assert (loaded.joints, loaded.period, loaded.trials) == (tuple(JOINTS), PERIOD, 5)
    for path in (tour(3), tour(0), tour(10)):
        assert np.array_equal(loaded.command(path), trained.command(path))
        assert train(loaded, [path]).snapshot() == train(trained, [path]).snapshot()


def test_a_snapshot_is_strict_json_and_keeps_the_bounds():
    snapshot = Correction(JOINTS, PERIOD, max_speed=[1, 2, 3], upper=2).snapshot()
    text = json.dumps(snapshot, allow_nan=False)
    assert Correction.from_snapshot(json.loads(text)).snapshot() == snapshot


def test_the_memory_stops_growing():
    correction, sizes = Correction(["joint"], PERIOD), []
    for seed in range(40):
        path = moves([[0], [0.2 + seed / 100], [0]])
        for _ in range(1 + seed % 2):
            command = correction.command(path)
            correction.learn(path, command, np.vstack([command[:3], command[:-3]]))
        sizes.append(len(json.dumps(correction.snapshot())))
    assert sizes[-1] < 1.05 * sizes[29] < 150_000
    assert len(correction.snapshot()["learned"]["repeated"]) == CONSTANTS.paths


def test_damaged_files_are_refused_by_name(trained, tmp_path):
    file = tmp_path / "correction.json"
    trained.save(file)
    text = file.read_bytes()
    for data, message in (
        (text[:1000], "cut short"),
        (b"\x80\x04\xff", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "not a saved correction"),
        (text.replace(b'"version": 1', b'"version": 2'), "version 2"),
        (text.replace(b'"trials": 5', b'"trials": 6'), "checksum"),
        (b" " * (LARGEST_FILE + 1), "MiB"),
    ):
        file.write_bytes(data)
        with pytest.raises(BadInput, match=f"correction.json: .*{message}"):
            Correction.load(file)
    for call, path in ((Correction.load, tmp_path), (trained.save, file / "x"), (trained.save, 3)):
        with pytest.raises(BadInput):
            call(path)
    with pytest.raises(BadInput, match="cannot be read"):
        Correction.load(tmp_path / "missing")


def test_a_wrong_snapshot_with_a_right_checksum_is_refused(trained):
    for part, key, value in (
        ("settings", "joints", ["one", "two"]),
        ("settings", "max_speed", ["nan"] * 3),
        ("learned", "model", {}),
        ("learned", "trials", "many"),
        ("learned", "repeated", [None]),
    ):
        snapshot = trained.snapshot()
        snapshot[part][key] = value
        with pytest.raises(BadInput, match="damaged"):
            Correction.from_snapshot(resigned(snapshot))


@pytest.mark.parametrize(
    "wrong",
    [
        *({"joints": joints} for joints in ([], "elbow", ["a", "a"], [1, 2], 3)),
        *({"period": period} for period in (0, -1, np.nan, "0.01", None)),
        *({"max_offset": size} for size in (0, np.inf, np.nan, [1, 2], "big")),
        {"lower": 1, "upper": [2, 0, 2]},
    ],
)
def test_bad_settings_are_refused_by_name(wrong):
    with pytest.raises(BadInput, match=f"^{next(iter(wrong))}: "):
        Correction(**{"joints": JOINTS, "period": PERIOD, **wrong})


def test_bad_arrays_are_refused_by_name_and_change_nothing(trained):
    path, before = tour(0), trained.snapshot()
    holed = np.where(np.arange(len(path))[:, None] == 7, np.nan, path)
    for bad in (holed, path + np.inf, path[:, :2], path[0], path[:0], path * 1j, None, "path"):
        for name in ("path", "command", "measured"):
            with pytest.raises(BadInput, match=f"^{name}: "):
                trained.learn(**{"path": path, "command": path, "measured": path, name: bad})
        with pytest.raises(BadInput, match=r"^path: "):
            trained.command(bad)
    for call in (
        lambda: trained.learn(path, path, path[1:]),
        lambda: trained.command(path, period=0),
        lambda: trained.at_rest([0, 0]),
        lambda: trained.at_rest([0, 0, np.nan]),
        lambda: pure_delay(path, path[1:], PERIOD),
    ):
        with pytest.raises(BadInput):
            call()
    assert trained.snapshot() == before


def test_the_pure_delay_is_found_between_ticks_and_in_spite_of_sag():
    time = np.arange(400)[:, None] * PERIOD
    path, late = (
        np.exp(-((time - 2 - d) ** 2) / 0.2) * [1, 1, 0] for d in (0, [0.0437, -0.012, 0])
    )
    delay, error = pure_delay(path, late - 0.01, PERIOD)
    assert delay == pytest.approx([0.0437, -0.012, 0], abs=1e-4)
    assert np.allclose(error, 0.01, 0, 2e-4)


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parent.parent / "docs/correction.md").read_text()
    names = {"follow": follow, "training_paths": [tour(k) for k in range(3)], "new_path": tour(9)}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert np.abs(names["measured"] - tour(9)).max() < 0.01
