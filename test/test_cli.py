"""The command line, where it needs no robot."""

from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from wp_controller.cli import main

CONFIG = Path(__file__).parent.parent / "config"
DEMO = (CONFIG / "pendulum.yaml").read_text()
NEEDS_GYMNASIUM = pytest.mark.skipif(find_spec("gymnasium") is None, reason="needs Gymnasium")
SHIPPED = [
    pytest.param(path, marks=[NEEDS_GYMNASIUM] if path.stem == "cartpole" else [])
    for path in sorted(CONFIG.glob("*.yaml"))
]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_what_check_prints_is_itself_the_same_settings(path, tmp_path, capsys):
    assert main(["check", str(path), "--offline"]) == 0
    (tmp_path / "resolved.yaml").write_text(resolved := capsys.readouterr().out)
    assert main(["check", str(tmp_path / "resolved.yaml"), "--offline"]) == 0
    assert capsys.readouterr().out == resolved


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("action: zero, ", "", "zero torque drops an arm"),
        ("action: zero", "action: service", "stop.service"),
        ("effort: 8.0", "effort: [8.0, 8.0]", "one for each of the 1 joints"),
        ("{pivot: [", "{pivit: [", "pivit is not one of the joints"),
        ("upper: 2.0", "upper: 0.5", "must lie between"),
        ("move_time: 0.3", "move_time: 0.1", "Allow more time"),
        ("rig: direct", "rig: external", "does not use it"),
        ("pivot.d", "pivot.dd", "Did you mean pivot.d?"),
        ("trials: 60", "trails: 60", "Did you mean trials?"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(tmp_path, capsys, old, new, words):
    assert old in DEMO
    (tmp_path / "bad.yaml").write_text(DEMO.replace(old, new))
    assert main(["run", str(tmp_path / "bad.yaml"), "--out", str(tmp_path / "run")]) == 2
    error = capsys.readouterr().err
    assert words in error and "bad.yaml:" in error and "line " in error
    assert not (tmp_path / "run").exists()


def test_overrides_go_through_the_same_validation(capsys):
    check = ["check", str(CONFIG / "pendulum.yaml"), "--offline", "--ros-args"]
    given = ["-p", "limits.shake:=5e-1", "-p", "tuner:lockstep:=False", "-p", "limits.effort:=[7]"]
    assert main([*check, *given]) == 0
    settings = yaml.safe_load(capsys.readouterr().out)["tuner"]["ros__parameters"]
    assert settings["limits"]["shake"] == [0.5] and settings["limits"]["effort"] == [7.0]
    assert settings["lockstep"] is False
    for wrong in ("trials:=-1", "trails:=9", "trials", "trials:=[1"):
        assert main([*check, "-p", wrong]) == 2
        assert wrong[:6] in capsys.readouterr().err


@pytest.mark.parametrize("command", ["resume", "apply", "restore", "report", "check", "run"])
def test_a_missing_path_is_bad_input(command, tmp_path, capsys):
    assert main([command, str(tmp_path / "absent")]) == 2
    assert "absent" in capsys.readouterr().err


@NEEDS_GYMNASIUM
def test_a_finished_run_is_never_run_again_or_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr("wp_controller.report.write_report", lambda folder: folder)
    run = ["run", str(CONFIG / "cartpole.yaml"), "--out", str(tmp_path)]
    assert main([*run, "--ros-args", "-p", "trials:=9"]) == 0
    journal = (tmp_path / "journal.jsonl").read_bytes()
    (tmp_path / "result.json").unlink()
    assert [main(run), main(["resume", str(tmp_path)]), main(["apply", str(tmp_path)])] == [2, 0, 2]
    assert (tmp_path / "journal.jsonl").read_bytes() == journal
    assert (tmp_path / "result.json").exists()
