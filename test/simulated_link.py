"""The arm rig's logic on the stand-in, in one process without ROS, over a link that can fail."""

import copy
import functools
import pickle
from pathlib import Path

import numpy as np

from wp_controller.errors import Stopped
from wp_controller.motion.path import tour
from wp_controller.motion.settings import LimitSettings, MotionSettings
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.arm import Arm
from wp_controller.rigs.trajectory_controller.link import Setup
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.simulated import StandInLink
from wp_controller.sim.arm.stand_in import SimSettings, StandIn

JOINTS = ["shoulder", "elbow"]
SOFT = {"shoulder.p": 240.0, "shoulder.d": 18.0, "elbow.p": 60.0, "elbow.d": 4.0}
SOFT = {f"gains.{name}": value for name, value in SOFT.items()}
STIFF = {name: value * (6 if name.endswith("p") else 2.2) for name, value in SOFT.items()}
UNSTABLE = STIFF | {"gains.elbow.d": 40.0}
REACH = np.array([-0.4, 0.3])  # rad, from the pose in which the arm has settled
URDF = str(Path(__file__).with_name("two_links.urdf"))
OTHER = "/admittance:stiffness"


class SimulatedLink(StandInLink):
    """What is sent arrives in the next control cycle, unless it is lost."""

    def __init__(self, robot, seed=0):
        super().__init__(robot)
        self.rng = np.random.default_rng(seed)
        self.tolerances = [0.4] * len(robot.controller.joints)
        self.loss = 0.0  # of states and of goals
        self.write_delay, self.refusing = 0.0, ()  # s; the starts of names that are refused
        self.others = {OTHER: 1.0}
        self.positions, self.outputs, self.goals, self.writes = [], [], 0, 0
        self._due = []

    def at(self, delay, action):
        self._due.append((self.now() + delay, action))

    def receive(self):
        if self._due:
            due = [action for time, action in self._due if time <= self.now()]
            self._due = [(time, action) for time, action in self._due if time > self.now()]
            for action in due:
                action()
        states = super().receive()
        self.positions.append(self.robot.arm.position)
        self.outputs += [state.output for state in states]
        return states and states * self._gets_through()

    def send(self, motion):
        self.goals += 1
        answer = []
        if self._gets_through():
            self.at(0.004, lambda: answer.append(StandInLink.send(self, motion)()))
        return lambda: next(iter(answer), None)

    def write(self, values):
        self.writes += 1
        answer = []

        def arrive():
            answer.append(not any(name.startswith(self.refusing) for name in values))
            if answer[0]:
                self.others |= {n: v for n, v in values.items() if n in self.others}
                self.robot.set_parameters({n: v for n, v in values.items() if n not in self.others})

        def written():
            if answer and not answer[0]:
                raise Stopped("a node refused new values")
            return bool(answer)

        if self.loss < 1:
            self.at(0.004 + self.write_delay, arrive)
        return written

    def read(self, names):
        live = self.robot.parameters | self.others
        return lambda: {name: live[name] for name in names} if self.loss < 1 else None

    def _gets_through(self):
        return int(self.rng.random() >= self.loss)


class Bench:
    """A two-joint arm without gravity compensation, which sags by 0.05 rad under SOFT gains."""

    def __init__(self, parameters=(), tuned=(), seed=0, limits=(), rate=125, **sim):
        """The controller runs at `rate` Hz. From 250 Hz on, its commands arrive a cycle late."""
        settings = {"urdf": URDF, "gravity_compensation": 0.0, "pose": (0.0, 0.3), "seed": seed}
        settings |= {"rate": float(rate), "delay": rate // 250}
        parameters = SOFT | {"update_rate": rate} | dict(parameters)
        self.robot = StandIn(SimSettings(**settings | sim), parameters, log=print)
        self.link = SimulatedLink(self.robot, seed)
        self.home = self.position + self.robot.settings.echo * (self.robot.arm.home - self.position)
        waypoints = dict(zip(JOINTS, np.c_[self.home, self.home + REACH].tolist(), strict=True))
        motion = MotionSettings(waypoints, move_time=0.8, rest_time=0.1)
        live = {
            name: self.robot.parameters.get(name) for name in gains.named(JOINTS, gains.WATCHED)
        }
        self.originals = {n: v for n, v in live.items() if v is not None and np.isfinite(v)}
        (interface,) = self.robot.parameters["command_interfaces"]
        if interface == "position":
            self.originals = {}
        self.setup = Setup(
            tuple(JOINTS),
            interface,
            self.originals | self.link.others,
            (*SOFT, OTHER, *tuned),
            LimitSettings(**{"effort": (48.0, 16.0), "velocity": (3.0,)} | dict(limits)),
            motion,
        )
        self.rescue = Rescue(self.link, self.setup)
        self.path = tour(motion, JOINTS, closed=True)
        self.stop = None
        self.arm = Arm(self.rescue, self.path, self._check)
        self.rescue.executor.before_sending = self._tell

    def start(self):
        self.arm.take_over(anywhere=False)
        self.arm.rehearse()
        return self

    def trial(self, values):
        return self.arm.try_values(values, self.path)[0]

    def interrupt(self, values, after, event=None, match="SIGTERM"):
        """Begin a trial, and `after` s into its pass call `event`, which by default is a signal."""
        self.arm.change(values)
        self.link.at(after, event or (lambda: setattr(self, "stop", "SIGTERM")))
        try:
            self.trial(values)
        except Stopped as error:
            assert match in str(error)
        else:
            raise AssertionError("the trial ran to its end")

    def watchdog(self):
        """A rescue that knows only what it has been told."""
        rescue = Rescue(self.link, self.setup)
        rescue.take_up(pickle.loads(self._told))
        return rescue

    @property
    def position(self):
        return self.robot.arm.position.copy()

    @property
    def progress(self):
        return (self.position - self.home) @ REACH / (REACH @ REACH)

    def strayed(self):
        """The furthest that the arm has been from the path, in rad."""
        moved = np.array(self.link.positions) - self.home
        along = np.clip(moved @ REACH / (REACH @ REACH), 0, 1)
        return np.abs(moved - np.outer(along, REACH)).max()

    def run_on(self, seconds):
        """The arm's range of motion in the next `seconds`."""
        count = round(seconds / self.robot.period)
        for _ in range(count):
            self.link.receive()
        return np.ptp(self.link.positions[-count:], axis=0).max()

    def p_in_effect(self):
        """The shoulder's, from how its output answers a change of the reference."""
        self.link.loss, states = 0.0, []
        while len(states) < 30:
            states += self.link.receive()
        errors = np.array([[*state.error[:, 0], 1.0] for state in states])
        return np.linalg.lstsq(errors, [state.output[0] for state in states], rcond=None)[0][0]

    def assert_safe(self, strayed=0.025):
        """Original gains, and at rest on the path."""
        assert self.originals.items() <= self.robot.parameters.items()
        assert self.link.others == {OTHER: 1.0}
        self.run_on(0.3)
        assert self.run_on(0.5) < 0.002
        assert abs(self.p_in_effect() / SOFT["gains.shoulder.p"] - 1) < 0.01
        assert self.strayed() < strayed

    def _check(self):
        if self.stop:
            raise Stopped(self.stop)

    def _tell(self):
        self._told = pickle.dumps(self.rescue.situation)


def started(seed=0, rate=125):
    """The default Bench after its slow pass, which is simulated only once."""
    bench = copy.deepcopy(_started(rate))
    bench.link.rng = np.random.default_rng(seed)
    return bench


@functools.cache
def _started(rate):
    return Bench(rate=rate).start()
