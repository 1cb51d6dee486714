"""Every way in which a run on an arm can end, on real processes, without gravity compensation."""

import os
import signal
import time

import numpy as np
import pytest
from arm_bench import ArmBench
from lab import is_alive, until
from simulated_link import SOFT, STIFF, UNSTABLE

pytestmark = pytest.mark.ros

INTEGRAL = {
    f"gains.{j}.i": {"start": 0.0, "lower": 0.0, "upper": 9e3} for j in ("shoulder", "elbow")
}
CLAMPS = {"gains.shoulder.i_clamp": 20.0, "gains.elbow.i_clamp": 5.0}


@pytest.mark.parametrize("way", ["SIGTERM", "SIGHUP", "stop", "watchdog"])
def test_the_motion_stops_and_the_gains_come_back(lab, way):
    arm = ArmBench(lab)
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
    lab.cli("resume", lab.out, "--start").ends(0)
    arm.assert_safe()
    assert np.abs(arm.position - arm.home).max() < 0.01 and len(lab.trials()) == 3


@pytest.mark.skipif("WP_KILLS" not in os.environ, reason="a long campaign; set WP_KILLS")
def test_kills_at_random_moments_of_a_whole_run(lab):
    arm, rng = ArmBench(lab), np.random.default_rng(0)
    tuner = lab.run(arm.settings(trials=1000, stop_early=False))
    for _ in range(int(os.environ["WP_KILLS"])):
        tuner.says("Going through the motion")
        time.sleep(rng.uniform(0, 14))
        watchdog, shown = tuner.watchdog, tuner.output.count("\ntrial ")
        tuner.kill_group()
        tuner.ends(-9)
        until(lambda watchdog=watchdog: not is_alive(watchdog))
        arm.assert_safe(strayed=0.05)
        assert not shown or f"trial {len(lab.trials()) + 1}/" not in tuner.output
        tuner = lab.cli("resume", lab.out, "--start")
    print(len(lab.trials()), "trials; furthest from the path:", arm.strayed())


def test_an_exception_does_the_same(lab):
    arm = ArmBench(lab)
    lab.write(arm.settings(STIFF))
    script = "import faulty; faulty.break_scoring(); from wp_controller.cli import main; main()"
    lab.python("-c", script, "run", "settings.yaml", "--start").ends(1, "ZeroDivisionError")
    arm.assert_safe()


def test_a_frozen_tuner_is_relieved_and_never_resumes(lab):
    arm = ArmBench(lab, **{"sim.speed": 1.0})
    tuner = arm.mid_motion(share=0.02)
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
    until(lambda: arm.rest(0.5) < 0.002)
    assert arm.gains() != arm.originals
    again = lab.cli("run", "settings.yaml", "--start")
    again.ends(1, "left over from a run")
    lab.cli("restore", lab.out).ends(0)
    arm.assert_safe()


@pytest.mark.parametrize("fields", [["position", "velocity", "effort"], ["position"]])
def test_shaking_trips_and_the_arm_returns_along_its_path(lab, fields):
    arm = ArmBench(lab, **{"sim.fields": fields})
    settings = arm.settings(UNSTABLE, explore=False)
    settings["limits"]["trips_in_a_row"] = 2
    lab.run(settings).ends(1, "2 trials in a row were tripped")
    assert {trial["blamed"] for trial in lab.trials() if trial["ending"] == "tripped"} == {"elbow"}
    arm.assert_safe(strayed=0.04)
    assert np.abs(arm.position - arm.home).max() < 0.02


def test_a_pause_waits_for_rest_and_the_run_ends_parked(lab):
    humble = {"sim.distribution": "humble", "state_publish_rate": 125.0}
    arm = ArmBench(lab, **humble, **CLAMPS, **{"gains.shoulder.i": 200.0})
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


def test_an_integral_tuned_from_zero_leaves_no_torque_behind(lab):
    arm = ArmBench(lab, **CLAMPS)
    values = STIFF | {"gains.shoulder.i": 6000.0, "gains.elbow.i": 1500.0}
    tuner = arm.mid_motion(values, explore=False, trials=3, parameters=INTEGRAL)
    lab.after_trials(1)
    until(lambda: arm.progress()[-1] > 0.3)
    tuner.kill_group(signal.SIGINT)
    tuner.ends(1)
    arm.assert_safe()
    # If `p` carries the whole weight again, doubling it lifts the arm by half its sag.
    before = arm.position
    arm.set({"gains.shoulder.p": 2 * SOFT["gains.shoulder.p"]})
    arm.rest(0.6)
    assert before[0] - arm.position[0] > 0.018


def test_gains_that_someone_else_changes_stop_the_run(lab):
    arm = ArmBench(lab)
    tuner = arm.mid_motion()
    arm.set({"gains.elbow.d": 40.0})
    tuner.ends(1, "someone else changed it")
    arm.assert_safe()
    assert not lab.trials()


@pytest.mark.parametrize("fault", ["protective_stop", "restart"])
def test_an_arm_that_does_not_follow_is_not_learned_from(lab, fault):
    arm = ArmBench(lab)
    lab.client(f"arm_controller/{fault}")
    tuner = arm.mid_motion(share=0.15)
    lab.call(f"arm_controller/{fault}")
    tuner.ends(1, "does not follow")
    assert not lab.trials()
    held = arm.position
    lab.call("arm_controller/release")
    arm.assert_safe(strayed=0.03 if fault == "protective_stop" else 0.08)  # a restart drops it
    assert np.abs(arm.position - held).max() < 0.02


def test_when_joint_states_stop_so_does_the_arm(lab):
    arm = ArmBench(lab, **{"sim.speed": 1.0})
    lab.client("arm_controller/mute")
    limits = arm.settings()["limits"] | {"stale_after": 0.4}
    tuner = arm.mid_motion(share=0.05, limits=limits)
    lab.call("arm_controller/mute")
    tuner.ends(1, "no new joint state")
    lab.call("arm_controller/unmute")
    arm.assert_safe()
    assert arm.progress()[-1] > 0.3 and not lab.trials()


def test_a_plant_that_freezes_gets_its_gains_back_when_it_thaws(lab):
    arm = ArmBench(lab)
    tuner = arm.mid_motion()
    arm.node.kill_group(signal.SIGSTOP)
    tuner.ends(1, "watchdog keeps trying")
    time.sleep(0.2)
    arm.node.kill_group(signal.SIGCONT)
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
