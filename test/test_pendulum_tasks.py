"""The shipped REINFORCE tasks, on the pendulum in this process."""

import math
from pathlib import Path

import pytest

from wp_controller import Trial
from wp_controller.rigs.direct.in_process import PendulumRig
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.schema.loader import load
from wp_controller.sim.pendulum import Pendulum, PendulumSettings
from wp_controller.tuning.loop import make_tuner

CONFIG = Path(__file__).parent.parent / "config"


def learn(task, trials, **overrides):
    """The episodes before and after, both without noise."""
    files = [CONFIG / f"{task}.yaml"]
    settings = load(DirectSettings, files, "/tuner", overrides, DirectSettings.check)
    policy, parameters = settings.what_to_tune()
    rig = PendulumRig(settings, policy, Pendulum(load(PendulumSettings, files, "/pendulum")))
    tuner = make_tuner(settings, parameters, policy)
    before = rig.run(Trial(0, tuner.best()))
    for _ in range(trials):
        trial = tuner.ask()
        tuner.tell_episode(trial, rig.run(trial))
    return before, rig.run(Trial(0, tuner.best()))


def test_reinforce_tunes_the_pid():
    before, after = learn("reinforce", 80)
    assert after.cost < before.cost / 3


def test_full_torque_does_not_lift_the_swing_up_pendulum():
    pendulum, highest = Pendulum(load(PendulumSettings, [CONFIG / "swing_up.yaml"], "/pendulum")), 0
    for _ in range(400):
        pendulum.tick(1e9)
        highest = max(highest, pendulum.sample.position[0])
    assert 0.5 < highest < math.pi / 2


def test_reinforce_learns_to_swing_up_and_balance():
    _, after = learn("swing_up", 450)
    for angle in after.recording.error[-38:, 0]:  # about the last second; the reference hangs down
        assert math.cos(angle) == pytest.approx(-1, abs=0.1)
