"""The shipped REINFORCE tasks, on the pendulum in this process."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from wp_controller import Trial
from wp_controller.core.trial import scored
from wp_controller.policies import Actor
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.schema.loader import load
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.loop import make_tuner

CONFIG = Path(__file__).parent.parent / "config"


def set_up(task):
    """The task's rig, its tuner, its policy and the pendulum's settings."""
    files = [CONFIG / f"{task}.yaml"]
    settings = load(DirectSettings, files, "/tuner", {}, DirectSettings.check)
    plant = load(PendulumSettings, files, "/pendulum")
    policy, parameters = settings.what_to_tune()
    rig = PendulumRig(settings, policy, Pendulum(plant))
    return rig, make_tuner(settings, parameters, policy), policy, plant


def swing(policy, plant, trial):
    """Four seconds on a new pendulum, which spares the rig's long way back to rest."""
    actor, pendulum, costs = Actor(policy, trial), Pendulum(replace(plant, seed=trial.id)), []
    read = [policy.layout.inputs.index(f"pivot.{name}") for name in ("position", "velocity")]
    for _ in range(round(4 * plant.rate)):
        state = np.zeros(len(policy.layout.inputs))
        state[read] = pendulum.sample.position[0], pendulum.sample.velocity[0]
        pendulum.tick(float(actor.act(state)[1][0]))
        costs.append(pendulum.cost / plant.rate)
    return replace(scored({"": {"cost": sum(costs)}}), rollout=actor.rollout(costs))


def test_reinforce_tunes_the_pid():
    rig, tuner, _, _ = set_up("reinforce")
    before = rig.run(Trial(0, tuner.best()))
    for _ in range(30):
        trial = tuner.ask()
        tuner.tell_episode(trial, rig.run(trial))
    assert rig.run(Trial(0, tuner.best())).cost < before.cost / 2


def test_full_torque_does_not_lift_the_swing_up_pendulum():
    pendulum, highest = Pendulum(load(PendulumSettings, [CONFIG / "swing_up.yaml"], "/pendulum")), 0
    for _ in range(400):
        pendulum.tick(1e9)
        highest = max(highest, pendulum.sample.position[0])
    assert 0.5 < highest < math.pi / 2


def test_reinforce_learns_to_swing_up_and_balance():
    rig, tuner, policy, plant = set_up("swing_up")
    for _ in range(450):
        trial = tuner.ask()
        tuner.tell_episode(trial, swing(policy, plant, trial))
    errors = rig.run(Trial(0, tuner.best())).recording.error[-38:, 0]  # about the last second
    assert np.cos(errors) == pytest.approx([-1] * 38, abs=0.1)  # the reference hangs down
