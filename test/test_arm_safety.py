"""Every way in which a run on an arm can end, on real processes, without gravity compensation."""

import os
import re
import signal
import time
from importlib.util import find_spec

import numpy as np
import pytest
from arm_bench import ArmBench
from programs import is_alive, until
from simulated_link import STIFF, UNSTABLE

from wp_controller.ros.watchdog import TIMEOUT

pytestmark = [pytest.mark.ros, pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")]

CLAMPS = {"gains.shoulder.i_clamp": 20.0, "gains.elbow.i_clamp": 5.0}


@pytest.mark.parametrize("way", ["SIGHUP", "stop", "watchdog"])
def test_the_motion_stops_and_the_gains_come_back(lab, way):
    arm = ArmBench(lab)
    lab.client("tuner/stop")
    tuner = arm.mid_motion(share=0.1)
    watchdog = tuner.watchdog
    if way == "stop":
        lab.call("tuner/stop")
    elif way == "watchdog":
        os.kill(watchdog, signal.SIGKILL)
    else:
        tuner.kill_group(signal.Signals[way])
    tuner.ends(1)
    arm.assert_safe()
    assert arm.progress()[-1] > 0.1  # it held where it was, and did not finish the trial
    until(lambda: not is_alive(watchdog))
    assert not lab.trials() and not list(lab.folder.glob("ros/wp_controller/*.json"))


def test_a_killed_run_resumes_from_where_the_arm_was_held(lab):
    arm = ArmBench(lab, **{"sim.zero_effort": True})
    tuner = arm.mid_motion(explore=False, trials=3)
    watchdog = tuner.watchdog
    tuner.kill_group()
    until(lambda: not is_alive(watchdog))
    arm.assert_safe()
    assert arm.progress()[-1] > 0.3
    arm.hurried(lab.cli("resume", lab.out, "--start")).ends(0)
    arm.assert_safe()
    assert np.abs(arm.position - arm.home).max() < 0.01 and len(lab.trials()) == 3


@pytest.mark.skipif("WP_KILLS" not in os.environ, reason="a long campaign; set WP_KILLS")
def test_kills_spread_evenly_over_the_time_of_a_run(lab):
    """The kills come at even steps from the start of the process to its fourth trial."""
    arm, kills = ArmBench(lab, **{"sim.speed": 2.0}), int(os.environ["WP_KILLS"])
    began, tuner = time.monotonic(), lab.run(arm.settings(trials=1000, stop_early=False))
    lab.after_trials(4)
    kept = lab.trials()
    life = time.monotonic() - began
    for delay in np.random.default_rng(0).permutation(np.linspace(0, life, kills)):
        time.sleep(delay)
        assert tuner.poll() is None, tuner.output
        tuner.kill_group()
        tuner.ends(-9)
        until(lambda: lab.processes() == [arm.node.pid])
        arm.assert_safe(strayed=0.05)
        arm.set({"sim.speed": 2.0})
        shown = map(int, re.findall(r"^trial (\d+)/", tuner.output, re.MULTILINE))
        assert max(shown, default=0) <= len(lab.trials())
        assert lab.trials()[: len(kept)] == kept
        kept, tuner = lab.trials(), lab.cli("resume", lab.out, "--start")
    assert np.diff([trial["id"] for trial in kept]).min() > 0
    print(len(lab.trials()), "trials; furthest from the path:", arm.strayed())


def test_an_exception_does_the_same(lab):
    arm = ArmBench(lab, check_fields=True)
    lab.write(arm.settings(STIFF))
    script = "import faulty; faulty.break_scoring(); from wp_controller.cli import main; main()"
    tuner = lab.python("-c", script, "run", "settings.yaml", "--start")
    tuner.ends(1, "ZeroDivisionError")
    arm.assert_safe()


def test_a_frozen_tuner_is_relieved_and_never_resumes(lab):
    arm = ArmBench(lab)
    lab.environment[TIMEOUT] = "1.5"
    tuner = arm.mid_motion(share=0.05)
    arm.set({"sim.speed": 0.3})
    tuner.kill_group(signal.SIGSTOP)
    arm.assert_safe()
    assert arm.progress()[-1] > 0.1
    tuner.kill_group(signal.SIGCONT)
    held = arm.position
    tuner.ends(1)
    arm.assert_safe()
    assert np.abs(arm.position - held).max() < 0.01


def test_after_a_power_cut_only_restore_will_do(lab):
    arm = ArmBench(lab)
    tuner = arm.mid_motion()
    watchdog = tuner.watchdog
    os.kill(watchdog, signal.SIGSTOP)
    tuner.kill_group()
    os.kill(watchdog, signal.SIGKILL)
    arm.set({"sim.speed": 2.0})
    until(lambda: arm.rest(0.5) < 0.002)
    assert arm.gains() != arm.originals
    again = lab.cli("run", "settings.yaml", "--start")
    again.ends(1, "left over from a run")
    lab.cli("restore", lab.out).ends(0)
    arm.assert_safe()


def test_shaking_trips_and_the_arm_returns_along_its_path(lab):
    arm = ArmBench(lab, **{"sim.fields": ["position"], "sim.delay": 1})
    settings = arm.settings(UNSTABLE, explore=False, trials=3)
    settings["limits"]["trips_in_a_row"] = 2
    arm.in_slow_motion(settings).ends(1, "2 trials in a row were tripped")
    assert {trial["blamed"] for trial in lab.trials() if trial["ending"] == "tripped"} == {"elbow"}
    arm.assert_safe(strayed=0.04)
    assert np.abs(arm.position - arm.home).max() < 0.02


def test_a_pause_waits_for_rest_and_the_run_ends_parked(lab):
    humble = {"sim.distribution": "humble", "state_publish_rate": 125.0}
    arm = ArmBench(lab, **humble, **CLAMPS, **{"gains.shoulder.i": 200.0})
    lab.client("tuner/pause")
    tuner = arm.mid_motion(explore=False, trials=3)
    lab.call("tuner/pause")
    tuner.says("Paused")
    assert [trial["ending"] for trial in lab.trials()] == ["completed"]
    arm.assert_safe()
    assert np.abs(arm.position - arm.home).max() < 0.01
    lab.call("tuner/start")
    tuner.ends(0)
    arm.assert_safe()
    assert np.abs(arm.position - arm.home).max() < 0.01


def test_a_controller_that_is_activated_again_is_not_learned_from(lab):
    arm = ArmBench(lab)
    lab.client("arm_controller/restart")
    tuner = arm.mid_motion(share=0.15)
    lab.call("arm_controller/restart")
    tuner.ends(1, "does not follow")
    assert not lab.trials()
    arm.assert_safe(strayed=0.08)  # it holds where it measures the arm, which so sags further


def test_when_joint_states_stop_so_does_the_arm(lab):
    arm = ArmBench(lab)
    lab.client("arm_controller/mute")
    tuner = arm.mid_motion(share=0.05)
    arm.set({"sim.speed": 0.25})  # so that limits.stale_after passes on the way out
    lab.call("arm_controller/mute")
    tuner.ends(1, "no new joint state")
    lab.call("arm_controller/unmute")
    arm.assert_safe()
    assert arm.progress()[-1] > 0.1 and not lab.trials()


def test_a_plant_that_freezes_gets_its_gains_back_when_it_thaws(lab):
    arm = ArmBench(lab)
    tuner = arm.mid_motion()
    arm.set({"sim.speed": 0.1})  # so that the arm does not get far ahead of the goals that queue up
    arm.node.kill_group(signal.SIGSTOP)
    tuner.ends(1, "watchdog keeps trying")
    arm.node.kill_group(signal.SIGCONT)
    time.sleep(2)
    arm.set({"sim.speed": arm.slow})
    arm.assert_safe()
    assert not lab.trials()


def test_a_controller_that_comes_back_elsewhere_is_not_pulled_to_the_old_path(lab):
    arm = ArmBench(lab)
    tuner = lab.run(arm.settings())
    until(lambda: arm.progress()[-1] > 0.3, describe=lambda: tuner.output)
    watchdog = tuner.watchdog
    arm.node.kill_group()
    tuner.ends(1, "watchdog keeps trying")
    again = ArmBench(lab, **{"sim.pose": [0.6, -0.5]})
    until(lambda: not is_alive(watchdog))
    again.rest(0.5)
    assert np.ptp(np.array(again.samples)[:, 1:], axis=0).max() < 0.01


def test_it_refuses_to_start_beside_another_tuner_or_far_from_the_pose(lab):
    arm = ArmBench(lab)
    first = lab.run(arm.settings(), start=False)
    first.says("Waiting for the start")
    here = lab.cli("run", "settings.yaml", "--start")
    elsewhere = lab.cli("run", "settings.yaml", "--start", env={"ROS_HOME": str(lab.folder / "b")})
    here.ends(1, "another tuner")
    elsewhere.ends(1, "another tuner")
    first.kill_group(signal.SIGINT)
    first.ends(1, "SIGINT")

    arm.home[0] += 0.3
    lab.out = lab.folder / "far"
    lab.run(arm.settings()).ends(1, "from the motion's first pose")
    assert np.ptp(np.array(arm.samples)[:, 1:], axis=0).max() < 0.002
    assert arm.gains() == arm.originals
