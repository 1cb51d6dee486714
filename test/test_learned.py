"""Using what a run has learned: loading its policy, starting from it, and giving it more trials."""

import itertools
import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks.theory import cart
from wp_controller import Trial, load_policy
from wp_controller.cli import main
from wp_controller.cli.jobs import job_of_run, load_job
from wp_controller.cli.run import run_tuning
from wp_controller.errors import Stopped
from wp_controller.motion.sample import Sample
from wp_controller.rigs.direct.learned import JointPolicy
from wp_controller.rigs.direct.runner import Runner
from wp_controller.rigs.gymnasium.rig import GymnasiumRig
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.journal import Journal, read_journal
from wp_controller.tuning.recordings import load_recording, recording_path

ROOT = Path(__file__).parent.parent
NEEDS_GYMNASIUM = pytest.mark.skipif(find_spec("gymnasium") is None, reason="needs Gymnasium")
SETTINGS = """tuner:
  ros__parameters:
    rig: gymnasium
    environment: CartPole-v1
    method: weight_perturbation
    trials: 20
    policy: {kind: linear}
"""


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("wp_controller.report.plots.path", lambda *_: b"")
    monkeypatch.setattr("wp_controller.report.plots.learning_curve", lambda *_: b"")


def run(tmp_path, *overrides, name="run"):
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    words = [word for override in overrides for word in ("-p", override)]
    main(
        [
            "run",
            str(tmp_path / "settings.yaml"),
            "--out",
            str(tmp_path / name),
            "--ros-args",
            *words,
        ]
    )
    return tmp_path / name


def stopped_run(tmp_path, monkeypatch, after):
    whole = GymnasiumRig.run

    def stopping(rig, trial):
        if trial.id > after:
            raise Stopped("it was asked to")
        return whole(rig, trial)

    with monkeypatch.context() as patch:
        patch.setattr(GymnasiumRig, "run", stopping)
        return run(tmp_path)


def trials(folder, *phases):
    found = [record for record in read_journal(folder) if record["event"] == "trial"]
    return [record for record in found if record["phase"] in phases or not phases]


def result(folder):
    return json.loads((folder / "result.json").read_text())


def test_the_recipe_in_the_docs_learns_the_cart():
    page = (ROOT / "docs/policies.md").read_text().split("## A REINFORCE recipe")[1]
    for line in re.search(r"```yaml\n(.*?)```", page, re.S)[1].splitlines():
        assert line in cart.CONFIG.read_text()
    factor, trips = cart.learn(cart.Cart())
    assert factor > 15 and trips == 0


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {
            "hold.i": 100,
            "hold.load": 1.5,
            "limits.command": 12,
            "motion.waypoints.cart": [0.1, 0.4],
        },
    ],
)
def test_a_loaded_policy_gives_the_commands_of_the_direct_rig(tmp_path, overrides):
    arguments = RosArguments(
        "tuner", files=[str(cart.CONFIG)], overrides={"trials": 30} | overrides
    )
    job = load_job(arguments)
    rig = cart.CartRig(job.settings, job.policy, cart.Cart(stiffness=20.0))
    episodes, whole = [], rig.run
    rig.run = lambda trial: episodes.append(whole(trial)) or episodes[-1]
    assert run_tuning(job, Journal.create(tmp_path, job.header()), rig)["improved"]

    last = trials(tmp_path, "after")[-1]["id"]
    policy, ran = load_policy(str(tmp_path)), episodes[last - 1].recording
    assert bool(policy.load[0]) == bool(overrides)
    assert len(load_recording(recording_path(tmp_path, last)).time) == len(ran.time)
    for _ in range(2):
        policy.reset(previous=ran.command[0])
        commands = [*map(policy, ran.time + 50, ran.position, ran.velocity)]
        assert np.array(commands) == pytest.approx(ran.command, abs=1e-9)

    policy.reset()
    still = policy(0.0, [0.2], reference=[[0.21], [0.0], [0.0]])
    assert still == pytest.approx(policy.load + 0.01 * policy.values["cart.p"])
    for bad in (1.0, [0.0, 0.0]), (1.0, [np.nan]), (-1.0, [0.0]), (1.0, [0.0], [0.0], [0.0]):
        with pytest.raises(ValueError):
            policy(*bad)


@pytest.mark.parametrize(
    "overrides",
    [
        ["policy.kind:=network", "policy.output:=softmax", "policy.hidden:=2", "seed:=4"],
        ["environment:=Pendulum-v1", "policy.inputs:=[obs1, time]", "trials:=9"],
    ],
)
@NEEDS_GYMNASIUM
def test_a_loaded_policy_replays_a_gymnasium_episode(tmp_path, overrides):
    import gymnasium

    folder = run(tmp_path, *overrides)
    policy, settings = load_policy(folder, unvalidated=True), job_of_run(folder).settings
    environment = gymnasium.make(settings.environment)
    for trial in trials(folder, "after")[:2]:
        seed = np.random.SeedSequence([settings.seed, trial["id"]]).generate_state(1)[0]
        (observation, _), cost, over = environment.reset(seed=int(seed)), 0.0, []
        policy.reset()
        while not any(over):
            observation, reward, *over, _ = environment.step(policy(observation))
            cost -= reward
        assert cost == pytest.approx(trial["cost"], rel=1e-12)
    assert trial["cost"] != GymnasiumRig(settings).run(Trial(trial["id"], {})).cost
    with pytest.raises(ValueError, match="observation"):
        policy([1.0])


@pytest.mark.parametrize("given", ["folder", "file", "killed"])
@NEEDS_GYMNASIUM
def test_a_stopped_run_gives_its_weights_so_far_and_says_so(tmp_path, monkeypatch, capsys, given):
    folder = stopped_run(tmp_path, monkeypatch, after=8)
    best, source = trials(folder)[-1]["best"], folder / ("result.json" * (given == "file"))
    if given == "killed":
        (folder / "result.json").unlink()
    play = run(tmp_path, f"start_from:={source}", "explore:=false", "trials:=3", name="play")
    assert any(best.values()) and trials(play)[0]["values"] == best
    assert "not validated" in capsys.readouterr().err
    with pytest.raises(ValueError, match="unvalidated=True"):
        load_policy(folder)
    assert load_policy(folder, unvalidated=True).values == best == load_policy(play).values


@pytest.mark.parametrize("interface", ["velocity", "position"])
def test_a_loaded_policy_gives_the_rigs_velocities_and_positions(interface):
    given = {"command_interface": interface, "limits.command": 0.5}
    given |= {"stop.action": None} if interface == "position" else {"hold.p": 5, "hold.d": 0}
    settings = load_job(RosArguments("tuner", files=[str(cart.CONFIG)], overrides=given)).settings
    values = {"cart.p": 8.0, "cart.d": 0.1}
    runner, position, velocity = Runner(settings, settings.what_to_tune()[0]), 0.0, 0.0
    runner.begin(Trial(1, values))
    for tick in itertools.takewhile(lambda _: not runner.log, itertools.count()):
        (command,) = runner.step(
            Sample(0.01 * tick, np.array([position]), np.array([velocity]), None)
        )
        wanted = command if interface == "velocity" else 5 * (command - position)
        velocity += 0.3 * (wanted - velocity)
        position += 0.01 * velocity
    ran = runner.log.recorder.recording()
    policy = JointPolicy(settings, values, runner.log.load)
    policy.reset(previous=ran.command[0])
    commands = np.array([*map(policy, ran.time, ran.position, ran.velocity)])
    assert np.ptp(commands) > 0.2 and commands == pytest.approx(ran.command, abs=1e-9)


@NEEDS_GYMNASIUM
def test_untrained_weights_are_never_taken_in_silence(tmp_path, monkeypatch, capsys):
    for folder in stopped_run(tmp_path, monkeypatch, 0), run(tmp_path, "trials:=4", name="short"):
        capsys.readouterr()
        run(tmp_path, f"start_from:={folder}", "trials:=3", name=f"after_{folder.name}")
        assert "starting values" in capsys.readouterr().err
        with pytest.raises(ValueError):
            load_policy(folder)
    for other in tmp_path, ROOT / "test/format1/arm_finished", 3:
        with pytest.raises(ValueError):
            load_policy(other)


@pytest.mark.parametrize(
    "after, how",
    [(5, "flag"), (14, "file"), (99, "flag"), (99, "file")],
    ids=["learning", "validating", "ended, by flag", "ended, by file"],
)
@NEEDS_GYMNASIUM
def test_a_run_takes_more_trials_and_is_validated_afresh(tmp_path, monkeypatch, how, after):
    folder = stopped_run(tmp_path, monkeypatch, after)
    earlier, first = trials(folder), result(folder)
    if how == "file":
        (tmp_path / "settings.yaml").write_text(SETTINGS.replace("20", "45"))
    assert main(["resume", str(folder), *["--trials", "45"] * (how == "flag")]) == 0

    new, last = trials(folder)[len(earlier) :], result(folder)
    learning = [trial for trial in new if trial["phase"] == "learn"]
    assert len(earlier) + len(learning) == 45 - 8 or after == 5
    assert learning and 20 < last["trials"] <= 45 and last["learned"] == learning[-1]["best"]
    fresh = [trial for trial in new if trial["phase"] == "after"]
    assert fresh and all(trial["values"] == last["learned"] for trial in fresh)
    assert last["cost_after"] == pytest.approx(np.mean([trial["cost"] for trial in fresh]))
    assert "with 45 trials in all" in (folder / "report.html").read_text()
    assert [json.loads(p.read_text()) for p in folder.glob("result-*")] == [first] * (after == 99)

    assert main(["resume", str(folder)]) == 0 and result(folder) == last


@NEEDS_GYMNASIUM
def test_more_trials_outlast_another_stop(tmp_path, monkeypatch):
    folder = run(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(GymnasiumRig, "run", lambda *_: (_ for _ in ()).throw(Stopped("again")))
        assert main(["resume", str(folder), "--trials", "40"]) == 1
    assert main(["resume", str(folder)]) == 0
    assert result(folder)["trials"] > 32


@pytest.mark.parametrize(
    "words, edit, message",
    [
        (["--trials", "10"], "trials: 20", "only be raised"),
        (["--trials", "21"], "trials: 20", "validating afresh needs"),
        (["--trials", "99999999999"], "trials: 20", "--trials: must be"),
        ([], "trials: 60\n    seed: 1", "seed changed"),
    ],
)
@NEEDS_GYMNASIUM
def test_a_refused_extension_leaves_the_run_alone(tmp_path, capsys, words, edit, message):
    folder = run(tmp_path)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (tmp_path / "settings.yaml").write_text(SETTINGS.replace("trials: 20", edit))
    assert main(["resume", str(folder), *words]) == 2 and message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
