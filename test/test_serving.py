"""The logic of `serve`, against the stand-in in this process."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from serving_bench import HOME, JOINTS, SAG, learned, move, points, stand_in, waypoints

from wp_controller.errors import BadInput
from wp_controller.learners.correction import Correction
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.serving.controller import Controller
from wp_controller.serving.offsets import Offsets
from wp_controller.serving.planner import Planner, Uncorrected
from wp_controller.serving.state import ArmState
from wp_controller.serving.stream import Stream
from wp_controller.serving.tolerances import Tolerances
from wp_controller.serving.trajectory import CUBIC, LINEAR, QUINTIC, Request, SplineTrajectory
from wp_controller.sim.arm import trajectory as upstream
from wp_controller.sim.arm.goal import GoalTolerances, Status, Tolerance

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="needs MuJoCo")

AWAY = HOME + np.array([-0.45, 0.4])
EPOCH = 100.0  # s added to the arm's clock, as a stamp of 0 means now


class Arm:
    """The stand-in, with a planner in front of it."""

    def __init__(self, correction=None, **parameters):
        self.robot = robot = stand_in(**parameters)
        self.controller = Controller.of(Survey("arm", robot.parameters, JOINTS, robot.urdf_text))
        self.offsets = Offsets(correction or learned(), self.controller)
        self.planner = Planner(self.offsets, self.controller)
        self.run(0.1)

    @property
    def state(self):
        seen = self.robot.controller.state()
        reference = np.array([seen.reference.positions, seen.reference.velocities])
        measured = reference[0] - seen.error.positions
        stamp, speed = round((seen.time + EPOCH) * 1e9), self.robot.settings.speed_scaling
        return ArmState(stamp, seen.reference.time, reference, measured, reference[1].any(), speed)

    def send(self, request, tolerances=None):
        stamp = request.stamp / 1e9 - EPOCH if request.stamp else None
        goal = self.robot.send_goal(request.joints, points(request.trajectory), tolerances, stamp)
        assert goal
        return goal

    def serve(self, request):
        plan = self.planner.plan(request, self.state)
        self.send(plan.command)
        return plan

    def run(self, seconds):
        """The trajectory's time, the reference and the measured position, from now on."""
        states = [self.state]
        for _ in range(round(seconds / self.robot.period)):
            self.robot.step()
            states.append(self.state)
        rows = ((s.time, s.reference[0], s.measured) for s in states)
        return tuple(map(np.array, zip(*rows, strict=True)))

    def error(self, path, origin=0.0, seconds=1.3):
        time, _, measured = self.run(seconds)
        time = np.maximum.accumulate(time[1:])  # the hold after a goal starts it again
        return rms(path.positions(time - origin) - measured[1:])


def rms(values):
    return np.sqrt(np.mean(values**2))


def jolt(reference):
    """The largest change of the reference's step from one tick to the next, in rad."""
    return np.abs(np.diff(reference, 2, axis=0)).max()


def test_points_are_joined_as_the_controller_joins_them():
    rng = np.random.default_rng(0)
    fields = np.array([3, 3, 2, 2, 1, 3, 1, 1])
    knots = rng.normal(size=(3, 8, 2)) * (np.arange(3)[:, None] < fields)[..., None]
    ours = SplineTrajectory(np.cumsum(rng.uniform(0.1, 1, 8)), knots, fields)
    theirs = upstream.Trajectory(points(ours)[0], points(ours)[1:])
    for time in np.linspace(ours.times[0], ours.end + 3, 200):
        assert ours.sample(time) == pytest.approx(np.array(theirs.sample(time)[:3]), abs=1e-9)


@pytest.mark.parametrize(
    ("fields", "spacing"), [(QUINTIC, 0.1), (CUBIC, 0.1), (LINEAR, 0.01), (QUINTIC, 0.001)]
)
def test_a_goal_is_followed_ten_times_better_and_within_moveits_time(fields, spacing):
    direct, served = Arm(), Arm()
    request = move(direct.state.measured, AWAY, spacing=spacing, fields=fields)
    direct.send(request)
    plan = served.serve(request)
    assert served.error(request.trajectory, plan.origin) < direct.error(request.trajectory) / 10
    assert plan.command.trajectory.end < request.trajectory.end + 0.4


def test_the_order_of_the_joints_does_not_matter():
    arm = Arm()
    usual = arm.planner.plan(move(HOME, AWAY), arm.state)
    other = arm.planner.plan(move(HOME[::-1], AWAY[::-1], joints=JOINTS[::-1]), arm.state)
    assert other.command.joints == JOINTS
    assert other.command.trajectory.knots == pytest.approx(usual.command.trajectory.knots)


@pytest.mark.parametrize("start", ["measured", "last goal", "later", "now", "stamp"])
def test_the_arm_does_not_dip_or_step_between_goals(start):
    arm = Arm()
    arm.serve(move(HOME, AWAY))
    arm.run(1.5)
    pose = arm.state.measured if start == "measured" else AWAY
    times = {"later": [0.5], "now": [0.0]}.get(start, [0.0, 0.5])
    stamp = arm.state.stamp + 300_000_000 if start == "stamp" else 0
    arm.serve(Request(JOINTS, waypoints(times, [pose] * len(times)), stamp))
    _, reference, measured = arm.run(1.0)
    assert jolt(reference) < 1e-4
    assert np.abs(measured - AWAY).max() < SAG / 5


def test_the_first_goal_lifts_the_arm_gently_onto_its_path():
    arm = Arm()
    assert np.abs(arm.state.measured - HOME).max() > SAG / 2
    arm.serve(Request(JOINTS, waypoints([0, 0.5], [HOME, HOME])))
    _, reference, measured = arm.run(0.6)
    assert jolt(reference) < SAG / 50
    assert np.abs(measured[-1] - HOME).max() < SAG / 5


def test_a_single_point_is_reached_at_its_time():
    arm = Arm()
    path = waypoints([0, 1], [arm.state.measured, AWAY])
    plan = arm.serve(Request(JOINTS, waypoints([1.0], [AWAY])))
    assert arm.error(path, plan.origin) < 1.5e-3


@pytest.mark.parametrize("delay", [0.4, -0.01])
def test_a_stamped_goal_keeps_its_schedule(delay):
    arm = Arm()
    request = replace(move(arm.state.measured, AWAY), stamp=arm.state.stamp + round(delay * 1e9))
    arm.run(0.004)
    arm.serve(request)
    _, _, measured = arm.run(1.5)
    wanted = request.trajectory.positions(0.004 * np.arange(1, len(measured) + 1) - delay)
    assert np.abs(wanted - measured)[50:].max() < 4e-3


@pytest.mark.parametrize("kind", ["single point", "from the measured pose", "the same path"])
def test_a_goal_that_replaces_a_running_one_takes_over_smoothly_although_it_is_late(kind):
    arm, first = Arm(), move(HOME, AWAY)
    old = arm.serve(first)
    arm.run(0.6)
    state = arm.state
    request = {
        "single point": Request(JOINTS, waypoints([1.0], [HOME])),
        "from the measured pose": move(state.measured, HOME),
        "the same path": Request(JOINTS, first.trajectory.delayed(old.origin - state.time)),
    }[kind]
    plan = arm.planner.plan(request, state)
    _, before, _ = arm.run(0.012)
    arm.send(plan.command)
    time, after, measured = arm.run(1.4)
    assert jolt(np.vstack([before, after[1:]])) < 5e-4  # a step back by the delay would be 1e-2
    assert np.abs(measured[-1] - request.trajectory.knots[0, -1]).max() < 2e-3
    if kind == "the same path":
        assert rms(request.trajectory.positions(time[1:100]) - measured[1:100]) < 1.5e-3


def test_joints_that_a_goal_leaves_out_stay_where_they_are():
    arm = Arm(allow_partial_joints_goal=True)
    start = arm.state.measured
    for end in (1.0, 0.3, 1.0, 0.3):
        arm.serve(Request(["elbow"], waypoints([1.0], [[end]])))
        _, _, measured = arm.run(1.3)
        assert np.abs(measured[:, 0] - start[0]).max() < 2e-3
        assert measured[-1, 1] == pytest.approx(end, abs=2e-3)


@pytest.mark.parametrize("turns", [1, -2])
def test_a_continuous_joint_stays_in_its_turn(turns):
    arm, shift = Arm(), np.array([0, turns * 2 * np.pi])
    usual = arm.planner.plan(move(HOME, AWAY), arm.state).command.trajectory
    asked = arm.planner.plan(move(HOME + shift, AWAY + shift), arm.state)
    assert asked.command.trajectory.knots == pytest.approx(usual.knots, abs=1e-4)
    assert asked.turns == pytest.approx(shift)

    state = arm.state
    reference = state.reference + np.outer([1, 0], shift)
    wound = replace(state, reference=reference, measured=state.measured + shift)
    command = arm.planner.plan(move(HOME, AWAY), wound).command.trajectory
    assert command.knots[0] == pytest.approx(usual.knots[0] + shift, abs=1e-6)


def test_the_correction_is_scaled_with_the_speed_slider_also_during_a_goal():
    arm = Arm()
    request = move(arm.state.measured, AWAY)
    arm.robot.change_settings({"speed_scaling": 0.4})
    plan = arm.serve(request)
    arm.run(0.3)
    assert arm.error(request.trajectory, plan.origin, 0.8) < 2e-3  # unscaled, it is over 1e-2
    arm.robot.change_settings({"speed_scaling": 1.0})
    plan = arm.planner.rescaled(plan, arm.state)
    arm.send(plan.command)
    assert jolt(arm.run(0.2)[1][1:]) < 1e-3
    assert arm.error(request.trajectory, plan.origin, 0.4) < 1.5e-3


def test_a_repeated_path_gets_its_own_correction():
    correction = Correction.from_snapshot(learned().snapshot())
    request = Request(JOINTS, waypoints([0, 0.2, 1.2, 1.4], [HOME, HOME, AWAY, AWAY]))
    path = request.trajectory.positions(np.linspace(0, 1.4, 351))
    bump = 0.004 * np.sin(np.linspace(0, np.pi, 351))[:, None] ** 4
    for _ in range(3):
        correction.learn(path, correction.command(path), path - bump)
    assert correction.is_repeated(path)
    arm = Arm(correction)
    command = arm.planner.plan(request, arm.state).command.trajectory
    assert command.positions(0.7) == pytest.approx(correction.command(path)[175], abs=1e-4)


def test_the_command_keeps_inside_the_joint_limits():
    arm, limit = Arm(), AWAY[0] - 0.001
    request = move(HOME, AWAY)
    assert arm.planner.plan(request, arm.state).command.trajectory.knots[0, :, 0].min() < limit
    narrow = replace(arm.controller, lower=np.array([limit, -np.inf]))
    command = Planner(arm.offsets, narrow).plan(request, arm.state).command.trajectory
    assert command.knots[0, :, 0].min() > limit - 1e-9


@pytest.mark.parametrize("late", [0.0, 0.1])
def test_the_hold_after_a_cancel_carries_the_weight_however_late_it_comes(late):
    arm = Arm()
    plan = arm.planner.plan(move(HOME, HOME + np.array([0, 0.5]), 3.0), arm.state)
    goal = arm.send(plan.command)
    pose = arm.run(1.0)[2][-1]
    arm.robot.cancel(goal)
    arm.run(late)
    arm.send(arm.planner.hold(plan, arm.state))
    assert np.abs(arm.run(0.5)[2][-1] - pose).max() < SAG / 5


def test_a_goal_that_the_controller_refuses_is_not_made_acceptable():
    arm, good = Arm(), move(HOME, AWAY)
    path = good.trajectory
    for request in (
        replace(good, joints=["shoulder", "wrist"]),
        Request(["elbow"], waypoints([1.0], [[0.0]])),
        Request(JOINTS, waypoints([0, 1, 1], [HOME, AWAY, AWAY])),
        Request(JOINTS, SplineTrajectory(path.times[:5], path.knots[:, :5], path.fields[:5])),
        replace(good, stamp=arm.state.stamp - 2 * 10**9),
    ):
        with pytest.raises(Uncorrected):
            arm.planner.plan(request, arm.state)
        with pytest.raises(AssertionError):
            arm.send(request)


def test_a_jump_is_left_to_the_controller_and_a_very_long_goal_is_refused():
    arm = Arm()
    with pytest.raises(Uncorrected, match="from where the arm is"):
        arm.planner.plan(move(AWAY, HOME), arm.state)
    with pytest.raises(BadInput, match="300 s"):
        arm.planner.plan(Request(JOINTS, waypoints([301.0], [AWAY])), arm.state)


def test_an_arm_that_meets_a_goals_tolerances_meets_the_widened_ones():
    def outcome(widen):
        arm = Arm()
        plan = arm.planner.plan(move(arm.state.measured, AWAY), arm.state)
        own = Tolerances.of(
            {"shoulder": (0.005, 0, 0)}, {"shoulder": (0.002, 0, 0)}, 0.2, arm.controller
        )
        used = own.widened(plan) if widen else own
        assert not used.path[:, 1].any() and not used.goal[1:].any()
        path, end = ({"shoulder": Tolerance(*table[:, 0])} for table in (used.path, used.goal))
        goal = arm.send(plan.command, GoalTolerances(path, end, 0.2))
        arm.run(1.6)
        return goal.status

    assert (outcome(widen=False), outcome(widen=True)) == (Status.ABORTED, Status.SUCCEEDED)


def test_tolerances_that_the_controller_ignores_are_not_judged():
    controller = Arm().controller
    assert Tolerances.of({"wrist": (0.1, 0, 0)}, {}, 0.0, controller) is None
    assert Tolerances.of({"elbow": (-0.5, 0, 0)}, {}, 0.0, controller) is None
    assert Tolerances.of({"elbow": (-1.0, 0, 0)}, {}, 0.0, controller)


def test_a_stream_fades_in_the_static_offset():
    arm = Arm(interpolate_from_desired_state=True)
    stream, references = Stream(arm.offsets, arm.controller), []
    for k in range(50):
        request = Request(JOINTS, waypoints([0.02], [HOME], LINEAR))
        assert stream.includes(request, 0.02 * k)
        arm.send(stream.corrected(request, arm.state, 0.02 * k))
        references.append(arm.run(0.02)[1])
    assert np.abs(np.diff(np.vstack(references), axis=0)).max() < SAG / 50
    assert np.abs(arm.state.measured - HOME).max() < SAG / 5


def test_a_stream_from_the_measured_pose_does_not_sink():
    arm = Arm(interpolate_from_desired_state=True)
    stream, start = Stream(arm.offsets, arm.controller), arm.state.measured
    for k in range(50):
        request = Request(JOINTS, waypoints([0.02], [arm.state.measured], LINEAR))
        arm.send(stream.corrected(request, arm.state, 0.02 * k))
        arm.run(0.02)
    assert np.abs(arm.state.measured - start).max() < SAG / 2


def test_long_messages_count_as_a_stream_only_in_quick_succession():
    arm = Arm()
    stream = Stream(arm.offsets, arm.controller)
    assert [stream.includes(move(HOME, AWAY), now) for now in (0, 0.1, 2)] == [False, True, False]
