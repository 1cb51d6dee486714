"""Motions from CSV files, `ros2 topic echo` output and bags."""

import sqlite3
import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest
from motion_files import JOINTS, SWING, Bag, echoed, message, random_motion, sampled

from wp_controller.errors import BadInput
from wp_controller.motion.files import bag as bag_module
from wp_controller.motion.files import read_motion, read_table, sampled_path, table, write_csv
from wp_controller.motion.path import Motion
from wp_controller.motion.route import Leg, Route
from wp_controller.sim.arm.trajectory import Point, Trajectory

TIME, STATES = sampled(SWING, 100)
PATH = STATES[:, 0]
bags = pytest.mark.skipif(not find_spec("rosbags"), reason="needs rosbags")

THERE_AND_BACK = Route([Leg("out", SWING, 0.5), Leg("back", SWING.reversed(), 0.0)]).path


@pytest.fixture
def file(tmp_path):
    return tmp_path / "motion.csv"


def through_csv(file, time, positions):
    joints = [*JOINTS, *(f"wrist_{j}" for j in range(30))][: positions.shape[1]]
    write_csv(file, joints, time, positions)
    return read_motion(file, joints)


def through_text(file, text):
    file.write_bytes(text.encode())
    return read_motion(file, JOINTS)


def distance(motion, time, positions):
    return np.abs(motion.along(time)[:, 0] - positions).max()


def is_swing(motion, within=3e-4):
    """Whether this is SWING, give or take some rest before it."""
    delays = np.arange(0, 0.6, 0.01)
    return min(distance(motion, TIME + delay, PATH) for delay in delays) < within


@pytest.mark.parametrize("seed", range(40))
def test_a_sampled_path_becomes_a_smooth_one_near_its_samples(file, seed):
    rng = np.random.default_rng(seed)
    true = random_motion(rng, rng.integers(1, 8))
    time, states = sampled(true, rng.choice([30, 50, 125, 500]))
    noise, digit = rng.choice([0, 1e-4, 1e-3]), rng.choice([1e-9, 1e-4, 1.5e-3])
    positions = np.round(rng.normal(states[:, 0], noise) / digit) * digit
    motion = through_csv(file, time + rng.choice([0, 1.7e9]), positions)

    scatter = np.abs(positions - states[:, 0]).max()
    assert distance(motion, time, positions) < 4e-4 + 2.5 * scatter
    assert not motion.knots[[0, -1], 1:].any()
    assert motion.duration == pytest.approx(time[-1])
    assert motion.peaks(2).max() < 1.15 * true.peaks(2).max() + 1500 * scatter
    assert len(motion.times) < 4 + 10 * motion.duration


def test_the_knots_do_not_grow_with_the_rate(file):
    for rate in (20, 1000):
        time, states = sampled(SWING, rate)
        assert len(through_csv(file, time, states[:, 0]).times) <= 12


def test_noise_moves_no_still_joint_and_opens_no_closed_path(file):
    time, states = sampled(THERE_AND_BACK, 100)
    motion = through_csv(file, time, np.random.default_rng(0).normal(states[:, 0] * [1, 0], 5e-4))
    assert motion.extent().speed[1] == 0
    assert motion.end == pytest.approx(motion.start, abs=1e-4)


def test_rounded_times_are_made_even_again(file):
    time, states = sampled(SWING, 30)
    assert distance(through_csv(file, time.round(2), states[:, 0]), time, states[:, 0]) < 3e-4


def test_waypoints_are_joined_without_swinging_past_them(file):
    time, positions = np.array([0, 2, 62, 63.0]), np.array([[0], [1], [1], [0.5]])
    motion = through_csv(file, time, positions)
    assert distance(motion, time, positions) < 1e-3
    assert motion.extent().highest < 1.001 and motion.extent().lowest > -0.001
    assert motion.along(np.linspace(2, 62))[:, 0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rate", [10, 25, 500])
def test_a_brisk_start_from_rest_is_not_a_start_at_speed(file, rate):
    time = np.arange(rate * 2 + 1) / rate
    positions = 0.3 * (1 - np.cos(2 * np.pi * time))[:, None]
    assert distance(through_csv(file, time, positions), time, positions) < 4e-3


ROWS = [("time", *JOINTS), *((f"{t:.2f}", f"{a:.5f}", f"{b:.5f}") for t, a, b in np.c_[TIME, PATH])]
PLAIN = "".join(",".join(row) + "\n" for row in ROWS)
SAVED = {
    "by Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "in Germany": "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
    "quoted": "".join(",".join(f'"{c}"' for c in row).replace(".", ",") + "\n" for row in ROWS),
    "with tabs": PLAIN.replace(",", "\t").replace("-", "−"),
    "by numpy": "# " + PLAIN.replace(",", " "),
    "with a title": "Pick, the second time round\n\n" + PLAIN.replace("\n", ",\n\n") + ",,,\n# End",
    "with units": PLAIN.replace("time,shoulder,elbow", "Time (s), Shoulder [rad], elbow"),
    "among others": "".join(f"{b},note,{t},{a}\n" for t, a, b in ROWS),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(file, text):
    assert np.array_equal(through_text(file, text).knots, through_text(file, PLAIN).knots)


def test_a_table_comes_back_exactly(file):
    write_csv(file, ["a,b", "c"], TIME + 5, PATH)
    names, time, positions = read_table(file)
    assert names == ["a,b", "c"]
    assert np.array_equal(time, TIME + 5) and np.array_equal(positions, PATH)
    file.write_text("time,a\n0,0\n0,1\n")
    with pytest.raises(BadInput, match="line 3: time must increase"):
        read_table(file)


def with_line(number, text):
    lines = PLAIN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


def as_text(time, positions):
    return "time,shoulder,elbow\n" + "".join(f"{t},{a},{b}\n" for t, a, b in np.c_[time, positions])


BAD = {
    "1: line 1: the joint elbow is missing": PLAIN.replace("elbow", "knee"),
    "1: line 1: elbow is named more than once": PLAIN.replace("elbow", "elbow,elbow"),
    "1: found no header": PLAIN.replace("time", "t"),
    "1: line 1: no rows": "time,shoulder,elbow\n",
    "2: line 2: a motion needs two": "time,shoulder,elbow\n0,0,0\n",
    "4: line 4: elbow has the value nan": with_line(4, "0.02,0,NaN"),
    "4: line 4: shoulder is '', which": with_line(4, "0.02,,0.3"),
    "4: line 4: time is '#N/A'": with_line(4, "#N/A,0,0.3"),
    "4: line 4: 2 cells": with_line(4, "0.02,0"),
    "4: line 4: 5 cells": with_line(4, "0,02,0,0,3"),
    "4: line 4: time must increase": with_line(4, "0.01,0,0.3"),
    "4: line 4 has 100,000 characters": with_line(4, "0" * 10**6),
    "77: line 77: elbow jumps by 0.05": as_text(TIME, PATH + np.outer(TIME >= 0.75, [0, 0.06])),
    "172: line 172: shoulder jumps by": with_line(172, "1.7,1.1,-0.2"),
    "52: .* across a gap": as_text(*(np.delete(x, range(50, 99), 0) for x in (TIME, PATH))),
    r"\d+: .* not degrees": as_text(TIME, np.degrees(PATH)),
    r"\d+: .* faster .* not degrees": as_text(TIME / 1.3, 10 * PATH),
    "2: line 2: shoulder starts at about": as_text(TIME[30:], PATH[30:]),
    "251: line 251: shoulder ends at about": as_text(TIME[:250], PATH[:250]),
    "93: .* must be in seconds": as_text(TIME * 1000, PATH),
    "3: .* rate is above": as_text(np.arange(3000) / 20_000, np.zeros((3000, 2))),
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_csv_is_refused_by_line(file, words):
    with pytest.raises(BadInput, match=rf"motion\.csv:{words}"):
        through_text(file, BAD[words])


@pytest.mark.parametrize("rate", [10, 20, 100, 1000])
@pytest.mark.parametrize("at", [0.1, 0.4, 0.8, 1.7, 2.5, 3])
def test_a_jump_is_found_at_any_rate_and_place(file, rate, at):
    time, states = sampled(SWING, rate)
    with pytest.raises(BadInput, match=f"line {round(at * rate) + 2}: elbow jumps"):
        through_csv(file, time, states[:, 0] + np.outer(time > at - 1e-6, [0, 0.3]))


def test_what_is_no_motion_file_is_refused(file):
    with pytest.raises(BadInput, match="cannot be read"):
        read_motion(file, JOINTS)
    file.write_bytes(PLAIN.encode("utf-16"))
    with pytest.raises(BadInput, match="UTF-8"):
        read_motion(file, JOINTS)
    with file.open("wb") as huge:
        huge.truncate(2**30)
    with pytest.raises(BadInput, match="larger than the limit"):
        read_motion(file, JOINTS)


def test_too_many_lines_or_points_are_refused(file, monkeypatch):
    with pytest.raises(BadInput, match="limit of 100,000 points"):
        through_text(file, "points:\n" + "- time_from_start: {sec: 0}\n" * 100_001)
    monkeypatch.setattr(table, "MAX_LINES", 1000)
    with pytest.raises(BadInput, match=":1001: more than the limit of 1,000 lines"):
        through_text(file, PLAIN + "\n" * 1000)


@pytest.mark.parametrize("fields", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_trajectory_runs_as_the_controller_would_run_it(file, fields, seed):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.uniform(0.3, 1, 8)).round(3)
    states = rng.uniform(-0.4, 0.4, (8, fields, 3))
    states[[0, -1], 1] = 0
    motion = through_text(file, echoed(message(time, states, ["elbow", "hand", "shoulder"])))

    points = [Point(at, *rows[:, [2, 0]]) for at, rows in zip(time, states, strict=True)]
    controller = Trajectory(points[0], points[1:])
    times = np.linspace(time[0], time[-1], 2000)
    expected = np.array([controller.sample(at)[:2] for at in times])
    found = motion.along(times - time[0])
    assert found[:, 0] == pytest.approx(expected[:, 0], abs=1e-5)
    assert found[:, 1] == pytest.approx(expected[:, 1], abs=0.02)
    assert not motion.knots[[0, -1], 1:].any()


SENT = message(TIME[::10], STATES[::10])
ECHO = echoed(SENT)
ECHOES = {
    "plain": ECHO,
    "by Windows": "\ufeff" + ECHO.replace("\n", "\r\n"),
    "without the dashes": ECHO.removesuffix("---\n"),
    "in flow style": echoed(SENT, flow=True),
    "after a warning": "WARNING: topic [/a] does not appear to be published yet\n" + ECHO,
    "as a goal": echoed({"trajectory": SENT, "path_tolerance": []}),
    "sent twice": ECHO + ECHO,
    "with positions alone": echoed(message(TIME[::5], STATES[::5, :1])),
}


@pytest.mark.parametrize("text", ECHOES.values(), ids=ECHOES)
def test_an_echo_reads_the_same_however_it_was_saved(file, text):
    motion = through_text(file, text)
    assert motion.duration == pytest.approx(3) and distance(motion, TIME, PATH) < 3e-4


def test_trajectories_that_meet_run_in_turn(file):
    motion = through_text(file, echoed(SENT, message(*sampled(SWING.reversed(), 10))))
    time, states = sampled(THERE_AND_BACK, 50)
    assert distance(motion, time, states[:, 0]) < 1e-6


BAD_ECHOES = {
    "'...'.*--full-length": (echoed(SENT | {"points": [*SENT["points"][:2], "..."]}), 36),
    "starts at .* rad/s": (echoed(message(TIME[30::10], STATES[30::10])), 10),
    "ends at .* rad/s": (echoed(message(TIME[:30:10], STATES[:30:10])), 36),
    "1 positions for 2 joints": (ECHO.replace("  - 0.3\n", "", 1), 10),
    "must be finite numbers": (ECHO.replace("- 0.3\n", "- .nan\n", 1), 10),
    "no field `velocity`": (ECHO.replace("velocities", "velocity", 1), 10),
    "time must increase": (ECHO.replace("nanosec: 100000000", "nanosec: 0", 1), 23),
    "must agree": (echoed(message([0, 0.01, 1], [[[0, 0]] * 2, *[[[0.01, 0], [0, 0]]] * 2])), 21),
    "where one trajectory ends": (echoed(SENT, message(TIME, STATES)), ECHO.count("\n") + 10),
    "not valid YAML": (ECHO.replace("- elbow", "\t- elbow"), 8),
    "no JointTrajectory": (echoed({"header": {}, "name": JOINTS}), 1),
}


@pytest.mark.parametrize("words", BAD_ECHOES)
def test_a_bad_echo_is_refused_by_line(file, words):
    text, line = BAD_ECHOES[words]
    with pytest.raises(BadInput, match=rf"motion\.csv:{line}: .*{words}"):
        through_text(file, text)


@pytest.mark.parametrize("text", [PLAIN, ECHO], ids=["csv", "echo"])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(file, text):
    rng = np.random.default_rng(0)
    pieces = ["", "\n", ",", '"', ":", "- ", "[", "{", "\0", "e99", "1e308", "*a", "nan", "-"]
    for _ in range(150):
        at = rng.integers(rng.choice([150, len(text)]))
        damaged = text[:at] + pieces[rng.integers(len(pieces))] + text[at + rng.integers(20) :]
        try:
            motion = through_text(file, damaged)
        except BadInput as error:
            assert str(file) in str(error)
        else:
            assert np.isfinite(motion.knots).all() and motion.extent().speed.max() <= 15


LIVE = np.arange(-3, 6, 0.01)  # a bag starts early and ends late


@bags
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("best", range(3))
def test_a_bag_gives_its_best_topic(tmp_path, storage, best):
    with Bag(tmp_path / "bag", storage) as bag:
        if best == 0:
            bag.trajectory(TIME[::10], STATES[::10])
        for at, (position, _, _) in zip(LIVE, SWING.along(LIVE), strict=True):
            if best < 2:
                bag.state(at, position + (best != 1), position - 1)
            bag.joint_state(at, [0, *(position[::-1] + (best != 2))], ["hand", *JOINTS[::-1]])
    for path in (tmp_path / "bag", *(tmp_path / "bag").iterdir()):
        motion = read_motion(path, JOINTS)
        assert is_swing(motion) and motion.duration <= 4
    with pytest.raises(BadInput, match=r"has knee\. .*shoulder"):
        read_motion(tmp_path / "bag", ["knee", "elbow"])


@bags
@pytest.mark.parametrize("little_endian", [True, False])
def test_joint_states_may_change_their_order_from_message_to_message(tmp_path, little_endian):
    rng, names = np.random.default_rng(0), np.array([*JOINTS, "a", "bb", "ccc"])
    with Bag(tmp_path / "bag", little_endian=little_endian) as bag:
        for at, position in zip(TIME, PATH, strict=True):
            order = rng.permutation(5)
            bag.joint_state(at, np.r_[position, 1, 2, 3][order], names[order].tolist())
    assert is_swing(read_motion(tmp_path / "bag", JOINTS))


@bags
@pytest.mark.parametrize(
    ("module", "limit", "words"),
    [
        (sampled_path, "MAX_SAMPLES", "limit of 20 messages"),
        (bag_module, "MAX_POINTS", "limit of .* points"),
        (bag_module, "MAX_BYTES", "a message is larger than the limit"),
    ],
)
def test_a_bag_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, words):
    with Bag(tmp_path / "bag") as bag:
        if limit == "MAX_POINTS":
            bag.trajectory(TIME[::10], STATES[::10])
        for at, position in zip(TIME, PATH, strict=True):
            bag.joint_state(at, position)
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(BadInput, match=words):
        read_motion(tmp_path / "bag", JOINTS)


@bags
def test_a_bag_without_definitions_is_read(tmp_path):
    with Bag(tmp_path / "bag", "SQLITE3") as bag:
        for at, position in zip(TIME, PATH, strict=True):
            bag.state(at, position, position - 1)
    database = sqlite3.connect(tmp_path / "bag/bag.db3")
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()
    assert is_swing(read_motion(tmp_path / "bag", JOINTS))


@bags
def test_joint_states_may_come_in_parts_and_wrap_and_repeat(tmp_path):
    with Bag(tmp_path / "bag") as bag:
        for at, (shoulder, elbow) in zip(TIME, PATH, strict=True):
            bag.trajectory([1], [[[shoulder, elbow]]])
            bag.joint_state(at, [0.02], ["finger"])
            bag.joint_state(at, [elbow], ["elbow"])
            for _ in range(2):
                bag.joint_state(at, [np.angle(np.exp(1j * (shoulder + 3)))], ["shoulder"])
    assert is_swing(read_motion(tmp_path / "bag", JOINTS).shifted(np.array([-3, 0])))


@bags
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_images_take_no_memory(tmp_path, storage):
    with Bag(tmp_path / "bag", storage) as bag:
        for at, position in zip(TIME, PATH, strict=True):
            bag.joint_state(at, position)
            bag.image(at, np.zeros(200_000, np.uint8))
    read_motion(tmp_path / "bag", JOINTS)
    tracemalloc.start()
    assert is_swing(read_motion(tmp_path / "bag", JOINTS))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@bags
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bad_bag_is_refused(tmp_path, storage):
    with Bag(tmp_path / "bag", storage) as bag:
        for at, position in zip(TIME, PATH, strict=True):
            bag.joint_state(at, position + (at >= 1))
    with pytest.raises(BadInput, match="/joint_states, message 101: shoulder jumps"):
        read_motion(tmp_path / "bag", JOINTS)
    (data,) = (tmp_path / "bag").glob("bag.*")
    data.write_bytes(data.read_bytes()[:5000])
    for path in (tmp_path / "bag", tmp_path):
        with pytest.raises(BadInput, match="cannot be read as a rosbag2"):
            read_motion(path, JOINTS)


def test_ten_minutes_of_rest_around_one_move_need_few_knots(file):
    true = Motion.stops([0, 300, 301, 600], np.array([[0.0], [0], [1], [1]]))
    time, states = sampled(true, 50)
    motion = through_csv(file, time, states[:, 0].round(4))
    assert distance(motion, time, states[:, 0]) < 4e-4 and len(motion.times) < 80
