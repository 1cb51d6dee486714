"""The `command` rig with plain names, in processes that cannot import ROS."""

import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from command_bench import hang_if, lines, script, survivors
from programs import until

from wp_controller.cli import main
from wp_controller.cli.jobs import load_job
from wp_controller.errors import BadInput
from wp_controller.rigs.backup import MAX_BYTES, ParameterBackup
from wp_controller.rigs.command import output
from wp_controller.rigs.command.backups import Backups
from wp_controller.rigs.command.cost import read_cost
from wp_controller.rigs.command.program import KEPT, Command, Program
from wp_controller.schema.arguments import RosArguments

ROOT = Path(__file__).resolve().parent.parent
BOWL = "print(1 + math.log(values['kp'] / 4) ** 2)\n"
KP = {"names": ["kp"], "kp": {"start": 1.0, "lower": 0.1, "upper": 20.0}}
EXTERNAL = {"rig": "external", "command": [], "stop": {}}
NOTE_STOP = """
alive = []
for pid in open("pids").read().split() if os.path.exists("pids") else []:
    if os.path.exists(f"/proc/{pid}") and open(f"/proc/{pid}/cmdline").read():
        alive.append(pid)
print(json.dumps(alive), file=open("stops", "a"))
if os.path.exists("../hurry"):
    os.remove("../hurry")
"""


class Desk:
    """A folder with settings and scripts. The tuner runs in another."""

    def __init__(self, root):
        self.root, self.folder, self.out = root, root / "my plant", root / "run"
        self.folder.mkdir()
        self.started = []
        blocked = ["rclpy", "rcl_interfaces", "std_msgs", "std_srvs", "diagnostic_msgs"]
        block = f"import sys; sys.modules.update(dict.fromkeys({blocked}))"
        (root / "sitecustomize.py").write_text(block)

    def write(self, body=BOWL, **more):
        settings = {
            "rig": "command",
            "command": [script(self.folder, "trial.py", body)],
            "stop": {"action": "command", "command": [script(self.folder, "stop.py", NOTE_STOP)]},
            "parameters": KP,
        } | more
        file = self.folder / "settings.yaml"
        file.write_text(yaml.safe_dump({"tuner": {"ros__parameters": settings}}))
        return file

    def cli(self, *words, program="quick_cli", hurry=""):
        paths = f"{self.root}:{ROOT}:{ROOT / 'test'}"
        own = {"PYTHONPATH": paths, "ROS_HOME": str(self.root), "WP_HURRY": hurry}
        self.started.append(
            subprocess.Popen(
                [sys.executable, "-m", program, *map(str, words)],
                cwd=self.root,
                env=os.environ | own,
                start_new_session=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
        return self.started[-1]

    def run(self, body=BOWL, hurry="", **more):
        return self.cli("run", self.write(body, **more), "--out", self.out, "--start", hurry=hurry)

    @property
    def trials(self):
        return [r for r in lines(self.out / "journal.jsonl") if r["event"] == "trial"]

    @property
    def stops(self):
        """For each time that the stop command ran, the trial's processes that were alive."""
        return lines(self.folder / "stops")


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    for process in desk.started:
        process.kill()
        process.communicate()


def ends(process, status, text=""):
    said = process.communicate(timeout=300)[0]
    assert process.returncode == status and text in said and "Traceback" not in said, said


def test_values_of_every_type_are_tuned_and_exported_and_arguments_stay_text(desk):
    words = ["010", "1.0", "yes", "$HOME", "a b; echo *", ""]
    body = f"""
assert sys.argv[1:] == {words!r}
assert [*map(type, values.values())] == [float, int, bool, str], values
print("going")
kp, size = math.log(values["kp"] / 4) ** 2, math.log(values["size"] / 40) ** 2
print(json.dumps({{"gain": 1 + kp, "size": size}}), end="\\n\\n")
"""
    parameters = KP | {
        "names": ["kp", "size", "fast", "mode"],
        "size": {"start": 10, "lower": 2, "upper": 200, "integer": True},
        "fast": {"start": False},
        "mode": {"start": "007", "choices": ["007", "on"]},
    }
    ends(desk.run(body, command=["./trial.py", *words], parameters=parameters, trials=30), 0)
    result = json.loads((desk.out / "result.json").read_text())
    assert result["improved"] and result["cost_after"] < 0.5 * result["cost_before"]
    assert desk.trials[0]["terms"][""].keys() == {"gain", "size"}
    assert desk.stops == [[]] and not (desk.out / "output").exists()

    file = desk.root / "node.yaml"
    file.write_text('a:\n  ros__parameters: {kp: 1.0, size: 10, fast: false, mode: "007"}\n')
    assert main(["export", str(desk.out), "--into", str(file), "--write"]) == 0
    assert repr(yaml.safe_load(file.read_text())["a"]["ros__parameters"]) == repr(result["values"])
    assert main(["apply", str(desk.out)]) == 2


def test_each_way_for_a_trial_to_go_wrong_stops_the_plant_and_keeps_the_output(desk):
    body = hang_if("trial == 1", hurry=True) + (
        "if trial == 2: print('x' * 3_000_000, 0.5, sep='\\n'); sys.exit('no map')\n"
        "print({4: 'inf', 5: 'done', 6: 'nan'}.get(trial, 2.5), flush=True)\n"
        "if trial == 8: os.kill(os.getpid(), 9)\n"
        "if trial == 3: os.system('setsid sleep 1000 &')\n"
    )
    ends(desk.run(body, explore=False, trials=8, hurry="rigs.command.without_ros"), 0)
    wrong = [trial for trial in desk.trials if trial["id"] not in (3, 7)]
    assert [trial["ending"] for trial in wrong] == ["invalid"] * 2 + ["tripped"] + ["invalid"] * 3
    assert desk.trials[2]["cost"] == desk.trials[6]["cost"] == 2.5
    reasons = ["within 600 s", "status 1 ('no map')", "a trip", "'done'", "finite", "signal 9"]
    for trial, reason in zip(wrong, reasons, strict=True):
        assert reason in trial["reason"]
    kept = [desk.out / trial["reason"].rpartition("see ")[2] for trial in wrong]
    assert sorted((desk.out / "output").iterdir()) == kept
    assert "driving" in kept[0].read_text() and "no map" in kept[1].read_text()
    assert kept[1].stat().st_size < 70_000
    assert desk.stops == [[]] * 8 and not survivors(desk.folder)


def test_a_watchdog_timeout_that_is_no_number_is_refused_before_any_trial(desk, monkeypatch):
    monkeypatch.setenv("WP_CONTROLLER_WATCHDOG_TIMEOUT", "soon")
    ends(desk.run(BOWL), 2, "WP_CONTROLLER_WATCHDOG_TIMEOUT must be above")
    assert not desk.trials


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGSTOP])
def test_any_end_of_the_tuner_ends_every_process_and_then_stops_the_plant(
    desk, monkeypatch, number
):
    if number == signal.SIGSTOP:
        monkeypatch.setenv("WP_CONTROLLER_WATCHDOG_TIMEOUT", "3")
    tuner = desk.run(hang_if("trial == 3") + BOWL, trials=6, method="weight_perturbation")
    until((desk.folder / "pids").exists)
    assert len(survivors(desk.folder)) == 4 and not desk.stops
    os.killpg(tuner.pid, number)
    assert until(lambda: desk.stops) == [[]] and not survivors(desk.folder)
    if number == signal.SIGKILL:
        ends(desk.cli("resume", desk.out, "--start"), 0)
        assert [trial["id"] for trial in desk.trials][:3] == [1, 2, 4]
        return
    tuner.send_signal(signal.SIGCONT)
    ends(tuner, 1, "SIGINT" if number == signal.SIGINT else "froze")
    assert len(desk.trials) == 2


def test_a_parameter_that_changes_nothing_is_reported_and_not_tuned(desk):
    body = "import random; random.seed(trial); print(random.gauss(1, 0.02))"
    words = "run", desk.write(body, trials=30), "--out", desk.out, "--start"
    ends(desk.cli(*words, program="wp_controller"), 0, "on the cost, and were not tuned: kp")
    result = json.loads((desk.out / "result.json").read_text())
    assert not result["improved"] and result["values"] == {"kp": 1.0}
    assert "no effect" in (desk.out / "report.html").read_text()


def test_a_stop_that_fails_ends_the_run_and_the_trip_before_it_is_kept(desk):
    stop = {"action": "command", "command": ["sh", "-c", "echo jam >&2; exit 3"], "patience": 0.0}
    (desk.root / "hurry").touch()
    tuner = desk.run("print('inf')", "rigs.command.stop_action", stop=stop, explore=False)
    ends(tuner, 1, "NOT confirmed that it is safe: stop.command")
    assert [trial["ending"] for trial in desk.trials] == ["tripped"]
    assert [file.name for file in (desk.out / "output").iterdir()] == ["trial-0001.log"]


def test_nothing_runs_without_the_start_or_in_a_check(desk):
    file = desk.write("open('ran', 'w')")
    ends(desk.cli("run", file), 2, "Add --start")
    assert main(["check", str(file)]) == 0
    assert not (desk.folder / "ran").exists() and not desk.stops


@pytest.mark.parametrize(
    "command, message",
    [
        (["./absent"], "no program ./absent in"),
        (["./settings.yaml"], "not executable"),
        ("./trial.py --laps 1", "No shell splits it"),
    ],
)
def test_a_command_that_cannot_run_is_named(desk, capsys, command, message):
    assert main(["check", str(desk.write(command=command))]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "more, message",
    [
        ({"stop": {}}, "stop.action: is missing"),
        ({"stop": {"action": "zero"}}, "stop.action: cannot be `zero`"),
        ({"stop": {"action": "service"}}, "stop.service: names"),
        ({"stop": {"action": "service", "service": "a b"}}, "not a ROS name"),
        ({"stop": {"action": "none", "command": ["x"]}}, "stop.command: is the program"),
        ({"command": []}, "command: is missing"),
        ({"limits": {"velocity": 1.0}}, "limits.velocity: the rig `command` does not see"),
        ({"parameters": KP | {"kp": {"lower": 1, "upper": 2}}}, "kp: needs start"),
        ({"parameters": {"names": ["/a:k"], "/a:k": {"lower": 1}}}, "needs upper"),
        ({"parameters": {"names": ["/a b:k"]}}, "not a ROS name"),
        ({"rig": "external", "command": []}, "only the rig `command`"),
        (EXTERNAL | {"limits": {"effort": 1.0}}, "limits.effort: the rig `external` does not see"),
        (EXTERNAL | {"stop": {"action": "zero"}}, "stop.action: the rig `external` has no stop"),
        (EXTERNAL | {"parameters": {"names": ["/a:k"]}}, "/a:k: needs start"),
    ],
)
def test_wrong_settings_are_refused_at_their_line(desk, more, message):
    with pytest.raises(BadInput, match=rf"settings.yaml:\d+: .*{message}"):
        load_job(RosArguments.parse("tuner", [], desk.write(**more)))


def test_the_settings_that_check_shows_can_be_read_again(desk, capsys):
    parameters = {"names": ["/a:b.c", "base:on"], "/a:b.c": {"lower": 5, "upper": 40}}
    file = desk.write(parameters=parameters, stop={"action": "none"})
    assert main(["check", str(file), "--offline"]) == 0
    (shown := desk.root / "shown.yaml").write_text(capsys.readouterr().out)
    first, second = (load_job(RosArguments.parse("tuner", [], f)).settings for f in (file, shown))
    assert first == second and first.nodes == ["/a", "/base"]
    assert "start:" not in shown.read_text() and "NOTHING stops" in shown.read_text()


@pytest.mark.parametrize(
    "line, groups, terms",
    [
        ("-1.5e-3", [], {"": {"cost": -0.0015}}),
        ('{"a": 1, "b": {"c": 2.5}}', [], {"": {"a": 1, "b.c": 2.5}}),
        ('{"l": 1, "r": {"c": 2}}', ["l", "r"], {"l": {"cost": 1}, "r": {"c": 2}}),
        ('{"l": 1, "time": 2}', ["l", "r"], {"": {"l": 1, "time": 2}}),
    ],
)
def test_costs_are_read(line, groups, terms):
    assert read_cost(line, groups).terms == terms


@pytest.mark.parametrize("line", ["inf", "Infinity", '{"a": 1, "b": Infinity}', '{"a": "inf"}'])
def test_an_infinite_cost_is_a_trip(line):
    assert read_cost(line, []).cost == math.inf


@pytest.mark.parametrize(
    "line", ["", "cost: 1", "1 2", "-inf", "{}", "[1]", '{"a": true}', '{"a": null}', '{"a": 1']
)
def test_anything_else_is_no_cost(line):
    assert read_cost(line, []).ending == "invalid"


def test_the_end_of_a_line_that_is_too_long_is_no_cost(tmp_path):
    for width, ending in (KEPT - 1, "completed"), (KEPT + 1, "invalid"):
        program = Program(Command(("printf", f"%0{width}d", "7"), str(tmp_path)), "mark", {})
        assert not program.failure()
        episode = read_cost(program.stdout.last_line(), [])
        assert episode.ending == ending
    assert "only the last 64 KiB" in episode.reason


def test_a_backup_that_is_too_large_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    backups = Backups(["/a:k"])
    with backups.locked():
        backups.write(tmp_path, {"/a:k": 1.0})
        backups.note_applied({"/a:k": 1.0}, [])
    file = ParameterBackup("/a").path
    for each in file, file.with_suffix(".applied"):
        os.truncate(each, MAX_BYTES + 1)
    for read in lambda: list(backups.read()), lambda: backups.earlier({"/a:k": 1.0}):
        with pytest.raises(BadInput, match="over 16 MiB"):
            read()


def test_only_the_latest_output_files_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MOST_FILES", 2)
    program = Program(Command(("true",), str(tmp_path)), "mark", {})
    assert not program.failure()
    for trial in range(9998, 10002):
        output.keep_output(tmp_path, trial, program)
    assert {p.name for p in tmp_path.glob("output/*")} == {"trial-10000.log", "trial-10001.log"}
