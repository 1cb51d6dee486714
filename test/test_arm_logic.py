"""The logic that watches and rescues an arm, on the stand-in and without ROS."""

from importlib.util import find_spec

import numpy as np
import pytest
from simulated_link import JOINTS, OTHER, SOFT, STIFF, UNSTABLE, Bench, started

from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import differenced
from wp_controller.rigs.trajectory_controller.gains_in_effect import differing_gains
from wp_controller.rigs.trajectory_controller.hand_over import hand_over
from wp_controller.rigs.trajectory_controller.link import BATCH
from wp_controller.sim.arm.trajectory import Point

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

VELOCITY = {f"gains.{j}.{k}": v for j in JOINTS for k, v in (("p", 2.0), ("d", 0.0))}
VELOCITY |= {"command_interfaces": ["velocity"]}
CLAMPS = {"gains.shoulder.i_clamp": 20.0, "gains.elbow.i_clamp": 5.0}
INTEGRAL = {"gains.shoulder.i": 6000.0, "gains.elbow.i": 1500.0}


@pytest.mark.parametrize("distribution", ["jazzy", "humble"])
def test_a_recording_is_the_whole_pass_as_the_controller_saw_it(distribution):
    every_state = {"state_publish_rate": 250.0} if distribution == "humble" else {}
    bench = Bench(every_state, rate=250, distribution=distribution).start()
    recording = bench.trial(STIFF).recording
    assert recording.time[0] < 0.005 and recording.time[-1] > bench.path.duration - 0.005
    offset = recording.reference_position - bench.path.along(recording.time)[:, 0]
    assert np.ptp(offset, axis=0).max() < 1e-9
    assert np.abs(recording.error).max() < 0.012


def test_changing_gains_neither_drops_nor_jolts_the_arm_although_no_effort_is_measured():
    bench = Bench(zero_effort=True).start()
    first, writes, load = len(bench.link.outputs), bench.link.writes, bench.link.outputs[-1][0]
    for values in (STIFF, SOFT, STIFF):
        bench.arm.change(values)
    assert bench.strayed() < 0.015 and np.ptp(bench.link.positions[first:], axis=0).max() < 0.015
    assert np.abs(bench.link.outputs[first:])[:, 0].max() < 1.35 * abs(load)
    assert bench.link.writes - writes <= 21


@pytest.mark.parametrize("seed", range(8))
def test_a_stop_at_any_moment_holds_the_arm_although_packets_are_lost(seed):
    by_watchdog = seed % 3 == 0
    bench = started(seed)
    bench.link.loss = 0.1 * (seed % 4)
    bench.link.at(bench.link.rng.uniform(0, 2), lambda: setattr(bench, "stop", "SIGTERM"))
    with pytest.raises(Stopped, match="SIGTERM"):
        bench.trial(STIFF | {OTHER: 2.0})
    before = bench.progress
    (bench.watchdog() if by_watchdog else bench.rescue).run(4.0)
    bench.assert_safe()
    assert abs(bench.progress - before) < 0.6


def test_a_stop_during_a_probe_brakes_along_the_path_without_it():
    bench, times = started(), np.arange(0, 1.801, 0.008)
    wave = 0.01 * np.sin(np.pi * times / 1.8) ** 4 * np.sin(120 * times)
    probe = Motion(times, differenced(np.c_[wave, wave] / 3, 0.008))
    bench.link.at(0.5, lambda: setattr(bench, "stop", "SIGTERM"))
    with pytest.raises(Stopped, match="SIGTERM"):  # and no trip, although the reference shakes
        bench.arm.try_values({}, bench.path, probe)
    watchdog = bench.watchdog()
    watchdog.run(4.0)
    bench.assert_safe()
    braking = next(goal for goal in watchdog.executor.goals if goal.motion.duration == 0.25)
    assert np.abs(braking.motion.knots[:, 2]).max() < 10


def test_a_goal_that_takes_long_to_send_is_sent_once_and_then_forgotten():
    bench = started(rate=250)
    link, send, receive, queue = bench.link, bench.link.send, bench.link.receive, []

    def slowly(motion):
        queue.extend(state for _ in range(250) for state in receive())
        return send(motion)

    def behind():
        return [queue.pop(0) for _ in queue[:BATCH]] or receive()

    link.send, link.receive, sent = slowly, behind, link.goals
    assert [bench.trial({}).ending for _ in range(4)] == ["completed"] * 4
    assert link.goals - sent <= 5 and len(bench.rescue.situation.goals) <= 2


def test_a_simulation_that_runs_slowly_is_given_time_to_stop():
    bench = started()
    bench.link.now = lambda: 20 * bench.robot.time
    bench.link.at = lambda delay, action: type(bench.link).at(bench.link, 20 * delay, action)
    bench.interrupt(STIFF, 0.3)
    bench.rescue.run(4.0)
    bench.assert_safe()


def test_a_stop_that_is_not_seen_is_not_reported_as_safe():
    bench = started()
    bench.interrupt(STIFF, 0.3)
    bench.link.send = lambda motion: lambda: None
    with pytest.raises(Stopped, match="not been seen"):
        bench.rescue.run(0.5)


def test_nothing_is_sent_over_a_lost_link_and_the_gains_come_back_after_it():
    bench = started()
    bench.interrupt(STIFF, 0.3, lambda: setattr(bench.link, "loss", 1.0), "has stopped")
    sent = bench.link.goals
    with pytest.raises(Stopped, match="cannot be reached"):
        bench.rescue.run(2.0)
    assert bench.link.goals == sent
    bench.link.loss = 0.0
    bench.watchdog().run(4.0)
    bench.assert_safe()


@pytest.mark.parametrize("refusing", ["gains", OTHER])
@pytest.mark.parametrize("trip", [False, True])
def test_a_refused_restore_delays_neither_the_hold_nor_the_other_values(refusing, trip):
    bench = started()
    bench.interrupt(STIFF | {OTHER: 2.0}, 0.25)
    bench.link.refusing = (refusing,)
    bench.rescue.executor.watch.trip = trip or None
    with pytest.raises(Stopped, match="refused"):
        bench.rescue.run(1.5)
    assert 0.2 < bench.progress < 0.7 and bench.run_on(0.5) < 0.002 and bench.strayed() < 0.025
    assert bench.p_in_effect() == pytest.approx(240 if refusing == OTHER else 1440, 0.01)
    bench.link.refusing = ()
    bench.watchdog().run(4.0)
    bench.assert_safe()


@pytest.mark.parametrize("values", [STIFF, {n: v / 2 for n, v in SOFT.items()}])
@pytest.mark.parametrize("trip", [False, True])
def test_the_hold_suits_the_gains_in_effect_while_a_restore_is_late(values, trip):
    bench = started()
    bench.interrupt(values, 0.25)
    bench.link.write_delay, first = 1.5, len(bench.link.outputs)
    bench.rescue.executor.watch.trip = trip or None
    bench.rescue.run(30.0)
    bench.assert_safe(strayed=0.035)
    assert bench.progress < 0.7 and np.abs(bench.link.outputs[first:])[:, 0].max() < 25


def test_gains_restored_to_an_inactive_controller_count_only_once_they_act():
    bench = started()
    bench.interrupt(STIFF, 0.3, bench.robot.deactivate, "inactive")
    with pytest.raises(Stopped, match="inactive one keeps the gains"):
        bench.rescue.run(1.0)
    bench.robot.activate()
    assert bench.robot.parameters["gains.shoulder.p"] == 240
    assert bench.p_in_effect() == pytest.approx(1440, 0.01)
    first = len(bench.link.positions) + 100
    bench.watchdog().run(4.0)
    bench.assert_safe(strayed=0.09)
    assert np.abs(np.diff(bench.link.positions[first:], axis=0)).max() / bench.robot.period < 0.15


@pytest.mark.parametrize("by_watchdog", [False, True])
@pytest.mark.parametrize("after", [0.3, 1.79])
def test_the_run_yields_to_another_nodes_trajectory(after, by_watchdog):
    bench = started(rate=250)
    goal = bench.home + np.array([0.5, 0.4])
    bench.interrupt(
        STIFF,
        after,
        lambda: bench.robot.send_trajectory(JOINTS, [Point(2.0, goal)]),
        "another node",
    )
    sent, first = bench.link.goals, len(bench.link.positions)
    (bench.watchdog() if by_watchdog else bench.rescue).run(4.0)
    assert bench.link.goals == sent and np.array_equal(bench.robot.controller.reference[0], goal)
    assert bench.p_in_effect() == pytest.approx(240, 0.01)
    path = np.array(bench.link.positions[first:])
    assert np.abs(path[480] - goal).max() < 0.02  # it got there under the gains that it began with
    assert np.abs(np.diff(path[560:], axis=0)).max() / 0.004 < 0.15


def test_an_activation_at_rest_is_noticed():
    bench = started()
    bench.robot.restart()
    with pytest.raises(Stopped, match="activated again"):
        bench.trial(SOFT)
    bench.rescue.run(4.0)  # the goal that was on its way is braked, and not left to run
    assert bench.run_on(1.0) < 0.02 and abs(bench.progress) < 0.2


@pytest.mark.parametrize("seed", range(4))
def test_shaking_is_a_trip_whatever_is_lost(seed):
    bench = started(seed, rate=250)
    bench.link.loss = 0.1 * seed
    episode = bench.trial(UNSTABLE)
    assert (episode.ending, episode.blamed) == ("tripped", "elbow")
    bench.assert_safe(strayed=0.05)
    assert abs(bench.progress) < 0.05


@pytest.mark.parametrize(
    "values, after", [(STIFF, 0.02), (SOFT, 0.02), (STIFF, 0.4), (SOFT, 0.7), (STIFF, 1.2)]
)
def test_a_protective_stop_is_no_trip_and_its_release_is_gentle(values, after):
    bench = started()
    bench.interrupt(values, after, lambda: setattr(bench.robot.arm, "braked", True), "not follow")
    bench.rescue.run(4.0)
    bench.robot.arm.braked = False
    assert bench.run_on(1.0) < 0.02
    bench.assert_safe()


@pytest.mark.parametrize("gains, per_p", [(SOFT, 0.1), (SOFT, 8.0), (VELOCITY, 1.0)])
def test_an_integrator_does_not_wind_up_during_a_protective_stop(gains, per_p):
    integrals = {f"gains.{joint}.i": per_p * gains[f"gains.{joint}.p"] for joint in JOINTS}
    bench = Bench(gains | integrals, limits={"tracking_error": (0.39,)}).start()
    bench.interrupt({}, 0.2, lambda: setattr(bench.robot.arm, "braked", True), "not follow")
    bench.rescue.run(4.0)
    bench.run_on(10.0)
    bench.robot.arm.braked = False
    assert bench.run_on(2.0) < 0.02


def test_lag_is_a_trip_and_not_a_protective_stop():
    bench = Bench(VELOCITY, limits={"tracking_error": (0.24,)}).start()
    assert "tracking_error" in bench.trial({"gains.shoulder.p": 0.8}).reason
    fed_forward = {f"gains.{joint}.ff_velocity_scale": 1.0 for joint in JOINTS}
    assert bench.trial(fed_forward).ending == "completed"


@pytest.mark.parametrize("scaling", [0.0, 0.5, 0.9])
def test_a_speed_slider_stops_the_run_with_a_brake(scaling):
    bench = started()
    bench.interrupt(
        STIFF, 0.3, lambda: bench.robot.change_settings({"speed_scaling": scaling}), "100%"
    )
    bench.rescue.run(4.0)
    bench.robot.change_settings({"speed_scaling": 1.0})
    bench.run_on(0.3)
    bench.assert_safe()
    assert bench.progress > 0.2


def test_an_integral_tuned_from_zero_leaves_no_torque_and_no_drift():
    bench = Bench(CLAMPS, tuned=INTEGRAL).start()
    for _ in range(2):
        assert (
            bench.trial(STIFF | INTEGRAL).ending
            == bench.trial(bench.originals).ending
            == "completed"
        )
    assert bench.trial(STIFF | INTEGRAL).ending == "completed"
    bench.rescue.run(4.0)
    bench.assert_safe(strayed=0.03)
    assert np.abs(bench.rescue.gains.integral).max() < 1e-9


def test_gains_that_someone_else_changes_are_not_learned_from():
    for changed in ({"gains.elbow.d": 40.0}, {"gains.elbow.p": 300.0}, {"gains.elbow.i": 1.0}):
        bench = started()
        bench.interrupt(STIFF, 0.3, lambda: bench.robot.set_parameters(changed), "someone else")  # noqa: B023
        bench.rescue.run(4.0)
        bench.assert_safe(strayed=0.04)


def test_states_that_come_late_are_not_taken_for_ignored_gains():
    bench = started()
    receive, queue = bench.link.receive, []

    def late():
        queue.append(receive())
        return queue.pop(0) if len(queue) > 20 else []

    bench.link.receive = late
    assert bench.trial(STIFF).ending == "completed"


def test_a_reply_that_overtakes_a_backlog_of_states_is_waited_out():
    bench = started(rate=250)
    link, receive, queue = bench.link, bench.link.receive, []
    queue += [state for _ in range(500) for state in receive()]

    def behind():
        queue.extend(receive())
        return [queue.pop(0) for _ in queue[:BATCH]]

    link.receive, link.now = behind, lambda: bench.robot.time + (500 - len(queue)) / 250
    bench.arm.change(STIFF)
    assert bench.rescue.gains.values.items() >= STIFF.items()


def test_gains_that_do_not_act_stop_the_run_before_the_arm_sinks():
    bench = Bench(ignore_gains=True).start()
    with pytest.raises(Stopped, match="ignores its parameters"):
        bench.trial(STIFF)
    bench.rescue.run(4.0)
    bench.assert_safe()


@pytest.mark.parametrize("interface", ["effort", "velocity", "position"])
def test_an_echo_is_refused(interface):
    bench = Bench(
        {"command_interfaces": [interface]} | (VELOCITY if interface == "velocity" else {}),
        echo=True,
        echo_offset=0.01,
    )
    with pytest.raises(Stopped, match="echoes"):
        bench.start()


@pytest.mark.parametrize("seed", range(10))
def test_the_gains_in_effect_are_found_and_true_ones_never_doubted(seed):
    rng = np.random.default_rng(seed)
    values = {name: float(value * rng.uniform(0.7, 2)) for name, value in SOFT.items()}
    extras = {"gains.shoulder.i": 500.0 * (seed % 2), "gains.elbow.ff_velocity_scale": 0.5 * seed}
    extras |= {"gains.elbow.u_clamp_max": 0.0, "gains.elbow.u_clamp_min": -3.5} if seed > 7 else {}
    bench = Bench(values | extras, noise=float(seed % 3), seed=seed)
    start = bench.robot.controller.reference[0]
    bench.robot.send_trajectory(
        JOINTS, [Point(0.0, start, [0, 0]), Point(1.0, start + 0.3, [0, 0])]
    )
    states = [state for _ in range(400) for state in bench.link.receive() if rng.random() > 0.1]
    wrong, found = bench.originals | {"gains.shoulder.p": 100.0}, 0
    for window in (states[k : k + 10] for k in range(0, len(states) - 10, 5)):
        assert differing_gains(window, JOINTS, bench.originals, ()) == {}
        if differing := differing_gains(window, JOINTS, wrong, ()):
            assert differing == pytest.approx(
                {"gains.shoulder.p": values["gains.shoulder.p"]}, 0.05
            )
            found += 1
    assert found > 10


def test_handing_gains_over_moves_the_arm_slowly_by_its_sag():
    bench = Bench()
    hand_over(bench.rescue, STIFF, lambda: None)
    assert bench.link.goals == 0 and bench.p_in_effect() == pytest.approx(1440, 0.01)
    assert np.abs(np.diff(bench.link.positions, axis=0)).max() / bench.robot.period < 0.15


@pytest.mark.parametrize(
    "values, braked, cause",
    [
        (STIFF | {"gains.elbow.d": 200.0}, False, "limits.chatter|limits.shake|limits.effort"),
        ({name: value / 8 for name, value in SOFT.items()}, False, "limits.tracking_error"),
        (STIFF, True, "protective stop"),
    ],
)
def test_handing_over_backs_out(values, braked, cause):
    bench = Bench()
    bench.robot.arm.braked = braked
    with pytest.raises(Stopped, match=cause):
        hand_over(bench.rescue, values, lambda: None)
    bench.rescue.run(10.0)
    bench.robot.arm.braked = False
    bench.assert_safe(strayed=0.2)
    assert np.abs(bench.position - bench.home).max() < 0.02 and bench.link.goals == 0


def test_handing_over_to_an_arm_that_is_held_fast_leaves_no_integral_wound_up():
    integrals = {"gains.shoulder.i": 240.0, "gains.elbow.i": 60.0}
    bench = Bench(integrals)
    bench.robot.arm.braked = True
    bench.robot.send_trajectory(JOINTS, [Point(0.0, bench.home + 0.01)])
    bench.run_on(0.1)
    with pytest.raises(Stopped, match="protective stop"):
        hand_over(bench.rescue, STIFF | {n: 30 * v for n, v in integrals.items()}, lambda: None)
    bench.rescue.run(10.0)
    bench.run_on(5.0)
    bench.robot.arm.braked = False
    assert bench.run_on(2.0) < 0.02
