"""Gymnasium environments as the plant."""

import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks.theory import cartpole
from wp_controller import Trial
from wp_controller.cli import main
from wp_controller.core.trial import Exploration
from wp_controller.errors import BadInput
from wp_controller.policies import PolicySettings
from wp_controller.rigs.gymnasium.rig import GymnasiumRig
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings
from wp_controller.tuning.journal import read_journal

pytestmark = pytest.mark.skipif(find_spec("gymnasium") is None, reason="needs Gymnasium")

CONFIG = str(Path(__file__).parent.parent / "config" / "cartpole.yaml")


def rig_of(environment, **settings):
    return GymnasiumRig(replace(cartpole.LINEAR, environment=environment, **settings))


def test_a_softmax_network_solves_cartpole_and_then_runs_without_exploring(tmp_path, monkeypatch):
    monkeypatch.setattr("wp_controller.report.write_report", lambda folder: folder)
    learn, play = tmp_path / "learn", tmp_path / "play"
    assert main(["run", CONFIG, "--out", str(learn), "--ros-args", "-p", "trials:=200"]) == 0
    result = json.loads((learn / "result.json").read_text())
    assert result["improved"] and -result["cost_after"] >= cartpole.SOLVED

    overrides = ["-p", f"start_from:={learn}", "-p", "explore:=false", "-p", "trials:=3"]
    assert main(["run", CONFIG, "--out", str(play), "--ros-args", *overrides]) == 0
    trials = [record for record in read_journal(play) if record["event"] == "trial"]
    assert [trial["values"] for trial in trials] == [result["values"]] * 3
    assert all(-trial["cost"] >= cartpole.SOLVED for trial in trials)


def test_the_default_tuner_balances_cartpole_with_four_weights():
    assert [(p.start, p.lower, p.upper) for p in rig_of("CartPole-v1").parameters] == [
        (0, -1, 1)
    ] * 4
    returns = [cartpole.learned_return(replace(cartpole.LINEAR, seed=s), 2) for s in range(5)]
    assert np.median(returns) >= cartpole.GIBO


def test_an_episode_comes_from_the_seed_and_the_trials_id():
    def cost(seed, trial):
        return rig_of("Pendulum-v1", seed=seed).run(Trial(trial, {})).cost

    assert cost(0, 1) == cost(0, 1)
    assert len({cost(0, 1), cost(0, 2), cost(1, 1)}) == 3


def test_the_rollout_keeps_actions_unclipped_and_adds_up_to_the_cost():
    episode = rig_of("Pendulum-v1").run(Trial(1, {}, Exploration(5.0, 0)))
    assert np.abs(episode.rollout.actions).max() > 2  # the environment's limit
    assert episode.rollout.costs.sum() == pytest.approx(episode.cost)
    assert episode.rollout.states[:, -1].tolist() == [*range(200)]


def test_discrete_observations_are_one_hot():
    rig = rig_of("FrozenLake-v1", policy=PolicySettings(kind="linear", output="softmax"))
    assert len(rig.parameters) == 16 * 4
    assert np.all(rig.run(Trial(1, {}, Exploration(1.0, 0))).rollout.states[:, :16].sum(1) == 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"environment": "CartPol-v1"}, "environment: .*CartPole"),
        ({"environment": ""}, "environment: "),
        ({"environment": "CartPole-v1"}, "policy.kind: "),
        ({"environment": "CartPole-v1", "method": "online_reinforce"}, "method: .*never reset"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(BadInput, match=f"^{message}"):
        GymnasiumRig(GymnasiumSettings(**settings))
