"""The `direct` rig: the Runner between `joint_states` and `commands`."""

from __future__ import annotations

import array
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from wp_controller.control.cost import score
from wp_controller.control.runner import Runner
from wp_controller.control.running_cost import RunningCost
from wp_controller.control.sample import Sample
from wp_controller.errors import Stopped
from wp_controller.loop.rig import Rig
from wp_controller.ros.guardian import Guardian
from wp_controller.ros.joint_states import JointStates
from wp_controller.ros.last_resort import CallService, LastResort, Publish
from wp_controller.ros.process import Process
from wp_controller.ros.pump import Pump
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.station import Station
from wp_controller.run.job import Job
from wp_controller.trial import Episode, Trial

LOCKSTEP_PATIENCE = 3.0  # s: a plant in lock-step does not move while it is late


class DirectRig(Rig):
    def __init__(self, station: Station, job: Job, folder: Path) -> None:
        assert job.policy
        self._station, self._folder = station, folder
        self._settings = settings = job.settings
        self._runner = Runner(settings, job.policy)
        stale_after = settings.limits.stale_after
        if settings.lockstep:
            stale_after = max(stale_after, LOCKSTEP_PATIENCE)
        self._states = JointStates(settings.joints, stale_after)
        self._publisher = station.node.create_publisher(Float64MultiArray, "commands", 10)
        self._message = Float64MultiArray()
        self._pump = Pump(station.process)
        self._pump.subscribe(JointState, "joint_states", self._take, 4, settings.lockstep)
        self._costs: RunningCost | None = follow_running_cost(self._pump, job)
        self._lock = threading.Lock()  # guards the runner, and the two below
        self._driving = False
        self._unanswered: Sample | None = None

    @contextmanager
    def engaged(self) -> Iterator[None]:
        station, make = self._station, self._stop_action()
        stop = make(station.process)
        guardian = self._guardian = Guardian(make, self._settings.stop.patience, self._folder)
        station.checks += [guardian.check, self._pump.check]
        with closing(guardian), self._pump.running():
            self._connect(stop)
            station.wait_for_start()
            station.wait(
                lambda: self._settings.lockstep or self._states.age < 0.1, "stamps that advance"
            )
            self._states.strict = True
            station.checks.append(self._check_states)
            with guardian.guarding(stop, station.check):
                try:
                    yield
                finally:
                    self._driving = False
                    if self._lock.acquire(timeout=0.1):  # the last command goes first, if it can
                        self._lock.release()

    def run(self, trial: Trial, validating: bool = False) -> Episode:
        if not self._station.started:
            self._drive(None)
        self._station.wait_for_start()
        self._drive(trial)
        recording, costs = self._runner.recording, self._costs
        assert recording
        if costs:
            end = recording.times[-1] - 1e-7
            self._station.wait(
                lambda: costs.latest >= end, timeout=self._settings.limits.stale_after
            )
        return score(recording, self._settings, costs)

    def finish(self, values: dict[str, float]) -> None:
        self._drive(None)

    def _stop_action(self) -> Callable[[Process], LastResort]:
        settings, node = self._settings, self._station.node
        if settings.stop.action == "service":
            return partial(CallService, service=node.resolve_service_name(settings.stop.service))
        zeros, copies = [0.0] * len(settings.joints), 1 if settings.lockstep else 5
        return partial(Publish, topic=self._publisher.topic_name, data=zeros, copies=copies)

    def _connect(self, stop: LastResort) -> None:
        wait, name = self._station.wait, self._station.node.resolve_topic_name
        joints = ", ".join(self._settings.joints)
        wait(lambda: self._states.sample, f"{name('joint_states')} with {joints}")
        wait(self._publisher.get_subscription_count, f"a subscriber to {name('commands')}")
        if costs := self._costs:
            wait(lambda: costs.heard, f"a cost on {name('running_cost')}")
        wait(stop.connected, f"the stop service {self._settings.stop.service}")
        wait(lambda: self._guardian.ready, "the guardian to reach the plant")

    def _drive(self, trial: Trial | None) -> None:
        with self._lock:
            self._runner.begin(trial)
            self._driving = True
            self._answer()
        self._station.wait(lambda: self._runner.idle)

    def _take(self, message: JointState) -> None:
        with self._lock:
            try:
                if sample := self._states.take(message):
                    self._unanswered = sample
                    self._answer()
            except Exception:
                self._driving = False
                raise

    def _answer(self) -> None:
        runner, lockstep = self._runner, self._settings.lockstep
        if not (self._driving and self._unanswered) or (lockstep and runner.idle):
            return
        self._guardian.check()
        self._pump.check()
        sample, self._unanswered, was_idle = self._unanswered, None, runner.idle
        self._message.data = array.array("d", runner.step(sample).tobytes())
        if self._driving:
            self._publisher.publish(self._message)
        if lockstep:
            self._states.expect()
        if runner.idle and not was_idle:
            self._station.process.wake()

    def _check_states(self) -> None:
        if not (self._settings.lockstep and self._unanswered):
            self._states.check()
        if not self._publisher.get_subscription_count():
            raise Stopped(f"nothing subscribes to {self._publisher.topic_name} any more")
