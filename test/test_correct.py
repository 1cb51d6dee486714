"""`wp-controller correct`, and the run folders that it and `serve` refuse."""

import subprocess
import sys
import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest
from serving_bench import HERE, HOME, JOINTS, URDF, learned, waypoints, write_run

from wp_controller.cli import main
from wp_controller.errors import Stopped
from wp_controller.motion.files import read_table, write_csv
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.serving.csv_file import correct_csv
from wp_controller.serving.run_folder import LearnedRun

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

MOTION = waypoints([0.3, 1.3], [HOME, HOME + 0.4])
TIME = np.linspace(0, 1.5, 151)
PATH = MOTION.positions(TIME)


@pytest.fixture
def folder(tmp_path):
    write_run(tmp_path / "run")
    write_csv(tmp_path / "in.csv", JOINTS, TIME, PATH)
    return tmp_path


def correct(folder, out="out.csv", run="run"):
    files = ["--trajectory", str(folder / "in.csv"), "--out", str(folder / out)]
    return main(["correct", str(folder / run), *files])


def test_it_writes_the_command_without_ros(folder):
    code = "import sys; sys.modules['rclpy'] = None; from wp_controller.cli import main; main()"
    words = ["correct", folder / "run", "--trajectory", folder / "in.csv", "--out", folder / "o"]
    subprocess.run([sys.executable, "-c", code, *words], cwd=HERE.parent, check=True)
    names, time, positions = read_table(folder / "o")
    assert (names, time.tolist()) == (JOINTS, TIME.tolist())
    assert positions == pytest.approx(learned().command(PATH, 0.01), abs=1e-9)


def test_uneven_rows_get_the_same_correction(folder):
    kept = np.arange(151) % 3 != 1
    write_csv(folder / "in.csv", JOINTS, TIME[kept] + 50, PATH[kept])
    assert correct(folder) == 0
    expected = learned().command(PATH, 0.01)[kept]
    assert read_table(folder / "out.csv")[2] == pytest.approx(expected, abs=3e-4)


def test_everything_else_in_the_file_stays(folder):
    def lines(positions):
        rows = (
            f'{e!r};"a;b";{t:.2f};{s!r};007'.replace(".", ",")
            for t, (s, e) in zip(TIME, positions.tolist(), strict=True)
        )
        return ["\ufeff# pick", "elbow;note;time;shoulder;gripper", *rows, "# end"]

    (folder / "in.csv").write_bytes("\r\n".join(lines(PATH)).encode())
    assert correct(folder) == 0
    written = (folder / "out.csv").read_bytes().decode().split("\r\n")
    cells = [line.replace(",", ".").split(";") for line in written[2:-1]]
    positions = np.array([(float(row[4]), float(row[0])) for row in cells])
    assert written == lines(positions)
    assert positions == pytest.approx(learned().command(PATH, 0.01), abs=1e-6)


def test_a_long_file_is_rewritten_without_holding_its_text(folder):
    text = (folder / "in.csv").read_text().replace("\n", "," + "x" * 30_000 + "\n")
    (folder / "in.csv").write_text(text)
    correction = learned()
    tracemalloc.start()
    correct_csv(correction, folder / "in.csv", folder / "out.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(text) / 2 < (folder / "out.csv").stat().st_size


def test_it_never_overwrites_its_input(folder):
    before = (folder / "in.csv").read_bytes()
    (folder / "link.csv").symlink_to("in.csv")
    assert (correct(folder, "in.csv"), correct(folder, "link.csv")) == (2, 2)
    assert (folder / "in.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("joints", "rows", "scale", "reason"),
    [
        (["shoulder", "wrist"], 1, 1, "the joint elbow is missing"),
        (JOINTS, 30, 1, "at most 0.15 s apart"),
        (JOINTS, 1, 57.3, "not degrees"),
    ],
)
def test_a_bad_file_is_refused(folder, capsys, joints, rows, scale, reason):
    write_csv(folder / "in.csv", joints, TIME[::rows], scale * PATH[::rows])
    assert correct(folder) == 2
    assert reason in capsys.readouterr().err
    assert not (folder / "out.csv").exists()


def test_a_run_without_a_proven_correction_is_refused(folder, capsys):
    write_run(folder / "failed", improved=False)
    for run, reason in (
        (folder / "failed", "no improvement"),
        (HERE / "format1/arm_finished", "has no correction"),
    ):
        assert (correct(folder, run=run), main(["serve", str(run)])) == (2, 2)
        assert capsys.readouterr().err.count(reason) == 2


def test_each_difference_from_the_runs_arm_is_named(tmp_path):
    same = Survey("/arm", {"command_interfaces": ["position"]}, JOINTS[::-1], URDF.read_text())
    run = LearnedRun.load(write_run(tmp_path / "run"))
    assert list(run.mismatches(same, same.identity())) == []

    heavier = URDF.read_text().replace('mass value="2"', 'mass value="3"')
    other = Survey("/arm", {"command_interfaces": ["effort"]}, [*JOINTS, "wrist"], heavier)
    run = LearnedRun.load(write_run(tmp_path / "demo", simulated=True))
    found = list(run.mismatches(other, same.identity()))
    for text, word in zip(found, ("wrist", "effort", "masses", "simulated"), strict=True):
        assert word in text
    with pytest.raises(Stopped, match="does not have the run's joints elbow"):
        list(run.mismatches(Survey("/arm", {}, ["shoulder"]), {}))
