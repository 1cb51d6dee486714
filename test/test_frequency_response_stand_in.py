"""The learner under the stand-in's trajectory controller, and mass matrices against MuJoCo's."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from wp_controller import MassMatrices, Tuner
from wp_controller.learners.frequency_response.mass_matrices import mass_matrices

if find_spec("mujoco"):
    import mujoco

    from benchmarks.race.stand_in import PANDA, Bench, Setup
    from wp_controller.sim.arm.model import arm_joints, build_model
    from wp_controller.sim.arm.stand_in import UR5

needs_mujoco = pytest.mark.skipif(find_spec("mujoco") is None, reason="needs MuJoCo")
TWO_LINKS = Path(__file__).with_name("two_links.urdf")
SLIDING = TWO_LINKS.read_text().replace('"revolute"', '"prismatic"')


@needs_mujoco
@pytest.mark.parametrize("arm", ["ur5", "panda", "slide"])
def test_mass_matrices_are_mujocos(arm):
    text = {"ur5": UR5.read_text(), "panda": Path(PANDA.urdf).read_text(), "slide": SLIDING}[arm]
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


@needs_mujoco
def test_efforts_without_gravity_compensation_keep_the_margin_and_the_integrator():
    bench = Bench(Setup(move_time=0.47))
    loop = bench.loop()
    tuner = Tuner(bench.parameters(), loop=loop, phase_margin=30)
    trials = bench.tune(tuner, loop)
    assert len(trials) <= 7 and all(episode.ending == "completed" for episode, _ in trials)
    carried_over = bench.run(tuner.best()).cost
    assert carried_over < bench.run({}).cost / 5
    assert bench.unstable_poses(tuner.best(), 1.8, 10) == 0
    reported = min(joint.gain_db for joint in tuner.measurement().joints.values())
    assert bench.unstable_poses(tuner.best(), 10 ** ((reported + 3) / 20), 3) > 0
    # An integrator that was full in every trial is no reason to turn it off: this starts it empty.
    assert bench.mean_cost(tuner.best())[0] < 1.3 * carried_over
