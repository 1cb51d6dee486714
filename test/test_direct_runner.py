"""The direct rig's state machine, and what it asks before it takes over, without ROS."""

from dataclasses import replace

import numpy as np
import pytest
from servo import RATE, Servo

from wp_controller import Parameter, Trial
from wp_controller.core.trial import Exploration
from wp_controller.errors import BadInput, Stopped
from wp_controller.files import urdf
from wp_controller.motion.settings import LimitSettings, MotionSettings
from wp_controller.policies import joint_layout, make_policy
from wp_controller.rigs.direct.runner import Runner
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.take_over import PlantDescription, meaning_problems, start_problems
from wp_controller.schema import build
from wp_controller.sim.pendulum import Pendulum, PendulumSettings


def drive(values, **limits):
    """The angles and commands of one trial that starts, loaded, at 1 rad."""
    hold = {"pivot.p": 10.0, "pivot.i": 30.0, "pivot.d": 1.0}
    settings = DirectSettings(
        joints=("pivot",),
        parameters=tuple(Parameter(name, value, 0, 1000) for name, value in hold.items()),
        motion=MotionSettings({"pivot": (1.0, 1.4)}, settle_speed=0.03),
        limits=LimitSettings(
            effort=(5.0,),
            **{"start_distance": 1.1, "shake": (0.5,), "tracking_error": (0.4,)} | limits,
        ),
    )
    runner = Runner(settings, make_policy(settings.policy, joint_layout(["pivot"]), 0))
    pendulum, rows = Pendulum(PendulumSettings()), []
    runner.begin(Trial(1, hold | values))
    while not runner.idle:
        command = float(runner.step(pendulum.sample)[0])
        rows.append([pendulum.sample.time, pendulum.sample.position[0], command])
        pendulum.tick(command)
    rows = np.array(rows)
    return runner.log, *rows[rows[:, 0] >= runner.log.recorder.recording().time[0] - 0.1, 1:].T


def test_a_change_of_gains_neither_drops_nor_jolts_a_loaded_plant():
    recording, angles, commands = drive({"pivot.p": 3.0, "pivot.i": 0.0})
    assert not recording.trip and angles.min() > 0.95
    assert np.abs(np.diff(commands)).max() < 0.2


def test_after_a_trip_the_plant_comes_home_within_its_effort_limit():
    recording, angles, commands = drive({"pivot.d": 12.0})
    assert recording.trip.limit in ("chatter", "effort")
    assert angles[-1] == pytest.approx(1, abs=0.03) and np.abs(commands).max() <= 5


def test_it_refuses_to_start_far_from_the_first_waypoint():
    with pytest.raises(Stopped, match="from the first waypoint"):
        drive({}, start_distance=0.1)


GAINS = {
    "effort": {"pivot.p": 10.0, "pivot.d": 1.0},
    "velocity": {"pivot.p": 5.0, "pivot.ff_velocity": 1.0},
    "position": {"pivot.p": 0.1, "pivot.ff_velocity": 0.01},
}
OWN = {
    "effort": {"limits.effort": 5.0, "stop.action": "zero"},
    "velocity": {"limits.command": 2.0, "stop.action": "zero"},
    "position": {"limits.command": 0.1},
}


def settings_for(interface, changes=None):
    values = {
        "command_interface": interface,
        "joints": ["pivot"],
        "motion.waypoints.pivot": [1.0, 1.2],
        "limits.lower": 0.8,
        "limits.upper": 1.5,
    }
    given = values | OWN[interface] | (changes or {})
    settings = build(DirectSettings, {k: v for k, v in given.items() if v is not None})
    gains = tuple(Parameter(name, start, 0, 100) for name, start in GAINS[interface].items())
    settings = replace(settings, parameters=gains)
    settings.check()
    return settings


class Bench:
    """A Runner on a Servo, with every position and command so far."""

    def __init__(self, servo, changes=None):
        settings = settings_for(servo.interface, changes)
        self.servo = servo
        self.runner = Runner(settings, settings.what_to_tune()[0])
        self.positions, self.commands = [], []

    def step(self, count=1):
        for _ in range(count):
            (self.servo.command,) = self.runner.step(self.servo.sample)
            self.servo.tick()
            self.positions.append(self.servo.position)
            self.commands.append(self.servo.command)

    def begin(self, values=None, exploration=None):
        self.runner.begin(Trial(1, GAINS[self.servo.interface] | (values or {}), exploration))

    def finish(self):
        while not self.runner.idle:
            self.step()
        return self.runner.log

    def run(self, values=None, exploration=None):
        self.begin(values, exploration)
        return self.finish()


@pytest.mark.parametrize(
    "interface, first, largest_step",
    [("effort", 3.0, 0.1), ("velocity", 0.0, 0.1), ("position", 1.02, 0.005)],
)
def test_it_starts_from_where_a_loaded_plant_is_and_keeps_to_the_path(
    interface, first, largest_step
):
    bench = Bench(Servo(interface, position=1.02, load=3.0))
    assert not bench.run().trip
    assert bench.commands[0] == pytest.approx(first)
    assert np.abs(np.diff(bench.commands)).max() < largest_step
    assert min(bench.positions) > 0.98 and max(bench.positions) == pytest.approx(1.2, abs=0.01)
    assert bench.positions[-1] == pytest.approx(1.0, abs=0.01)


def test_feed_forward_cuts_a_position_servos_lag():
    def error(gain):
        log = Bench(Servo("position")).run({"pivot.ff_velocity": gain})
        return np.abs(log.recorder.recording().error).max()

    assert error(0.05) < error(0.0) / 5


def test_position_commands_stay_near_the_reference_and_within_the_limits():
    bench = Bench(Servo("position"), {"limits.upper": 1.23, "limits.shake": 50.0})
    recording = bench.run({"pivot.ff_velocity": 50.0}).recorder.recording()
    assert np.abs(recording.command - recording.reference_position).max() == pytest.approx(0.1)
    assert max(bench.commands) == 1.23


def test_a_stated_load_holds_a_plant_that_reports_no_effort():
    bench = Bench(Servo("effort", load=3.0, reports_effort=False), {"hold.load": 3.0})
    assert not bench.run().trip and min(bench.positions) > 0.98


def test_a_stated_load_of_zero_overrides_an_effort_that_the_driver_carries():
    bench = Bench(Servo("effort", load=3.0), {"hold.load": 0.0})
    bench.step()
    assert bench.commands == [0.0]


@pytest.mark.parametrize("limit", [{"limits.lower": 0.95}, {"limits.velocity": 0.5}])
def test_a_plant_that_falls_at_the_start_is_stopped_at_its_limit(limit):
    bench = Bench(Servo("effort", load=3.0, reports_effort=False), limit | {"limits.shake": 9.0})
    with pytest.raises(Stopped, match=f"{next(iter(limit))}.*hold.load"):
        bench.run()
    assert bench.positions[-2] > 0.95 and len(bench.positions) < 0.1 * RATE


@pytest.mark.parametrize("interface", GAINS)
def test_a_limit_that_is_passed_while_it_waits_ends_the_run_on_that_sample(interface):
    bench = Bench(Servo(interface), {"limits.lower": 0.95})
    bench.run()
    bench.step(RATE)
    bench.servo.position = 0.94
    with pytest.raises(Stopped, match=r"limits\.lower"):
        bench.step()


def at_the_end_of_a_trial(changes):
    bench = Bench(Servo("effort"), {"limits.shake": 50.0, "limits.chatter": 5.0} | changes)
    bench.runner.begin(None)
    bench.finish()
    bench.begin()
    bench.step(round(1.25 * RATE))
    return bench


def test_a_limit_that_is_passed_while_braking_is_that_trials_trip():
    bench = at_the_end_of_a_trial({"limits.velocity": 1.0})
    bench.servo.velocity = 1.1
    assert bench.finish().trip.limit == "velocity"
    assert not bench.run().trip


def test_a_plant_that_leaves_the_braking_path_ends_the_run_at_once():
    bench = at_the_end_of_a_trial({})
    bench.servo.load = 8.0
    with pytest.raises(Stopped, match="under the hold gains"):
        bench.step(round(0.3 * RATE))


def test_trips_between_continuing_trials_are_reported_and_end_the_run_if_they_recur():
    changes = {"motion.waypoints.pivot": [1.0], "limits.velocity": 1.0, "limits.shake": 50.0}
    bench = Bench(Servo("velocity"), changes | {"limits.trips_in_a_row": 2})

    def trial_then_push():
        assert not bench.run(exploration=Exploration(0.01, 0, continuing=True)).trip
        bench.servo.velocity = 1.1
        bench.step(3 * RATE)

    trial_then_push()
    assert [trip.limit for trip in bench.runner.trips_between] == ["velocity"]
    with pytest.raises(Stopped, match="between trials 2 times in a row"):
        trial_then_push()


@pytest.mark.parametrize(
    "servo, changes, message",
    [
        (Servo("position", position=0.94), {"limits.lower": 0.95}, "exceeded limits.lower"),
        (Servo("velocity", position=1.3), {}, "0.3 from the first waypoint"),
        (Servo("effort", load=6.0), {}, "exceeded limits.effort"),
        (Servo("effort", load=3.0), {"limits.command": 2.0}, "carries 3, and no command"),
    ],
)
def test_a_plant_that_cannot_be_held_is_refused_before_any_command(servo, changes, message):
    (problem,) = start_problems(settings_for(servo.interface, changes), servo.sample)
    assert message in problem


@pytest.mark.parametrize(
    "interface, changes, message",
    [
        ("position", {"stop.action": "zero"}, "stop.action: .*every joint to 0"),
        ("position", {"limits.command": None}, "limits.command: needs a finite"),
        ("position", {"hold.p": 1.0}, "hold.p: has no effect"),
        ("position", {"motion.continuous": ["pivot"]}, "motion.continuous: "),
        ("velocity", {"limits.command": None}, "limits.command: needs a finite"),
        ("velocity", {"stop.action": None}, "stop.action: is missing"),
        ("velocity", {"stop.action": "service", "stop.service": "a b"}, "not a ROS name"),
        ("velocity", {"hold.load": 1.0}, "hold.load: has no effect"),
    ],
)
def test_settings_that_do_not_suit_the_interface_are_refused(interface, changes, message):
    with pytest.raises(BadInput, match=message):
        settings_for(interface, changes)


def plant(interface=None, offered=None, joints=("pivot",)):
    """A subscriber with the parameter `interface_name`, and a URDF with command interfaces."""
    tags = "".join(f'<command_interface name="{name}"/>' for name in offered or ())
    text = f'<robot><ros2_control><joint name="pivot">{tags}</joint></ros2_control></robot>'
    own = {"interface_name": interface, "joints": list(joints)} if interface else {}
    robot = None if offered is None else urdf.parse(text)
    return PlantDescription({"/recorder": {}, "/controller": own}, robot)


@pytest.mark.parametrize(
    "stated, described, message",
    [
        (None, plant("effort"), ""),
        (None, plant(offered=["effort"]), ""),
        (None, plant("effort", offered=["position"]), ""),
        ("effort", plant(), ""),
        ("effort", plant("current"), ""),
        ("position", plant("position"), ""),
        ("velocity", plant(offered=["position", "velocity"]), ""),
        (None, plant(), "nothing says"),
        (None, plant("current"), "nothing says"),
        (None, plant(offered=[]), "nothing says"),
        (None, plant(offered=["position", "effort"]), "nothing says"),
        (None, plant("position"), "/controller takes position commands, and these settings"),
        (None, plant(offered=["position"]), "in the URDF, pivot takes position commands"),
        ("effort", plant("velocity"), "takes velocity commands, and command_interface is effort"),
        ("position", plant(offered=["effort"]), "takes effort commands"),
        ("effort", plant("effort", joints=["lift", "pivot"]), "takes commands for lift, pivot"),
    ],
)
def test_the_meaning_of_commands_must_be_known_and_not_contradicted(stated, described, message):
    settings = DirectSettings(joints=("pivot",), command_interface=stated)
    problems = meaning_problems(settings, described)
    assert [message in problem for problem in problems] == [True] * bool(message)


def test_completed_trials_stand_in_for_a_silent_plant_but_not_for_one_that_disagrees():
    settings = DirectSettings(joints=("pivot",))
    assert not meaning_problems(settings, plant(), has_run=True)
    assert meaning_problems(settings, plant("position"), has_run=True)
