"""The learner under the stand-in's trajectory controller, and mass matrices against MuJoCo's."""

from pathlib import Path

import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

from benchmarks.race.stand_in import PANDA, Bench, Setup  # noqa: E402
from wp_controller import MassMatrices, Tuner  # noqa: E402
from wp_controller.learners.frequency_response.mass_matrices import mass_matrices  # noqa: E402
from wp_controller.sim.arm.model import arm_joints, build_model  # noqa: E402
from wp_controller.sim.arm.stand_in import UR5, SimSettings  # noqa: E402

TWO_LINKS = Path(__file__).with_name("two_links.urdf")
SLIDING = TWO_LINKS.read_text().replace('"revolute"', '"prismatic"')


def tuned(setup):
    bench = Bench(setup)
    loop = bench.loop()
    tuner = Tuner(bench.parameters(), loop=loop, phase_margin=30)
    trials = bench.tune(tuner, loop)
    assert len(trials) <= 7 and all(episode.ending == "completed" for episode, _ in trials)
    return bench, tuner


@pytest.mark.parametrize(
    "text", [UR5.read_text(), Path(PANDA.urdf).read_text(), SLIDING], ids=["ur5", "panda", "slide"]
)
def test_mass_matrices_are_mujocos(text):
    joints = arm_joints(text)
    model, pose = build_model(text, joints), np.random.default_rng(0).uniform(-1, 1, len(joints))
    data, expected = mujoco.MjData(model), np.zeros((len(joints), len(joints)))
    data.qpos[:] = pose
    mujoco.mj_forward(model, data)
    for row, unit in zip(expected, np.eye(len(joints)), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    found = mass_matrices(text, joints[::-1], pose[None, ::-1])[0, ::-1, ::-1]
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_urdf_without_inertias_has_no_mass_matrices():
    bare = TWO_LINKS.read_text().replace("inertial", "visual")
    assert MassMatrices.from_urdf(bare, ["shoulder", "elbow"], np.zeros((1, 2))) is None
    with pytest.raises(ValueError, match="no moving joint 'wrist'"):
        MassMatrices.from_urdf(bare, ["wrist"], np.zeros((1, 1)))


def test_efforts_without_gravity_compensation_keep_the_margin_in_50_poses():
    bench, tuner = tuned(Setup(SimSettings(gravity_compensation=0.0, delay=2), move_time=0.6))
    assert bench.run(tuner.best()).cost < bench.run({}).cost / 5
    assert bench.unstable_poses(tuner.best(), 1.8, 50) == 0
    reported = min(joint.gain_db for joint in tuner.measurement().joints.values())
    assert bench.unstable_poses(tuner.best(), 10 ** ((reported + 3) / 20), 5) > 0


def test_velocity_commands_beat_a_feed_forward_of_1():
    sim = SimSettings(str(TWO_LINKS), pose=(0.0, 0.3), delay=3)
    bench, tuner = tuned(Setup(sim, "velocity", ("p", "d", "ff_velocity_scale"), move_time=0.6))
    guess = {f"gains.{joint}.ff_velocity_scale": 1.0 for joint in bench.joints}
    assert np.all(np.less(bench.mean_cost(tuner.best()), bench.mean_cost(guess)))


def test_a_full_integrator_is_no_reason_to_turn_it_off():
    bench, tuner = tuned(Setup(move_time=0.47))
    carried_over = bench.run(tuner.best()).cost
    assert bench.mean_cost(tuner.best())[0] < 1.3 * carried_over  # it starts a new controller
