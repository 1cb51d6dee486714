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
from std_srvs.srv import Trigger

from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import Stopped, refuse
from wp_controller.motion.running_cost import RunningCost
from wp_controller.motion.sample import Sample
from wp_controller.rigs.direct.inquiry import Inquiry
from wp_controller.rigs.direct.runner import Runner
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.direct.take_over import meaning_problems, start_problems
from wp_controller.ros.caller import Caller
from wp_controller.ros.joint_states import JointStates, listen
from wp_controller.ros.process import Process, helper_process
from wp_controller.ros.receiver import Receiver
from wp_controller.ros.rig import RosRig, lacking
from wp_controller.ros.running_cost import follow_running_cost
from wp_controller.ros.stop_action import CallService, KeepLastCommand, Publish
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.spelling import listing
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.progress import say
from wp_controller.tuning.stop_action import StopAction

LOCKSTEP_PATIENCE = 3.0  # s, the least `stale_after` in lock-step, where a late plant stands still


class DirectRig(RosRig):
    """Answers each joint state with a command, in the receiver's thread."""

    def __init__(self, node: TunerNode, job: Job[DirectSettings]) -> None:
        assert job.policy
        super().__init__(node, job)
        self._settings = settings = job.settings
        self._runner = Runner(settings, job.policy)
        self._stale_after = settings.limits.stale_after  # s
        if settings.lockstep:
            self._stale_after = max(self._stale_after, LOCKSTEP_PATIENCE)
        self._states = JointStates(settings.joints, self._stale_after)
        self._publisher = node.ros.create_publisher(Float64MultiArray, "commands", 10)
        self._inquiry = Inquiry(node.process)
        self._message = Float64MultiArray()
        service = settings.stop.service
        self._stop_caller = Caller(node.ros, Trigger, service) if service else None
        self._receiver = Receiver(node.process)
        self._receiver.subscribe(JointState, "joint_states", self._take, 4, settings.lockstep)
        self._costs: RunningCost | None = follow_running_cost(
            self._receiver, job, settings.lockstep
        )
        self._cost = self._costs or settings.joint_cost()
        self._lock = threading.Lock()  # guards the runner, and the two below
        self._driving = False
        self._unanswered: Sample | None = None

    @classmethod
    def inspect(cls, job: Job[DirectSettings]) -> list[str]:
        settings = job.settings
        with helper_process(job.arguments) as process:
            node, inquiry = process.node, Inquiry(process)
            commands, costs = map(node.resolve_topic_name, ("commands", "running_cost"))
            needs = {f"nothing subscribes to {commands}": lambda: node.count_subscribers(commands)}
            if settings.cost.source == "running_cost":
                needs[f"nothing publishes {costs}"] = lambda: node.count_publishers(costs)
            if settings.stop.service:
                service = node.resolve_service_name(settings.stop.service)
                needs[f"there is no service {service}"] = lambda: (
                    service in dict(node.get_service_names_and_types())
                )
            problems = lacking(process, needs)
            states, samples, fault = listen(process, list(settings.joints))
            if fault or not samples:
                topic = node.resolve_topic_name("joint_states")
                problems.append(fault or f"{topic} lacks {listing(states.missing)}.")
            else:
                problems += start_problems(settings, samples[-1])
            if node.count_subscribers(commands):
                problems += meaning_problems(settings, inquiry.describe_plant())
            return problems

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        node, make = self._node, self._stop_action()
        stop = make(node.process)
        patience, with_ros = self._settings.stop.patience, make is not KeepLastCommand
        watchdog = self._watchdog = Watchdog(make, patience, folder, with_ros=with_ros)
        node.checks += [watchdog.check, self._receiver.check]
        with closing(watchdog), self._receiver.running():
            self._connect(stop)
            if not node.started:
                self._check_meaning(folder)
            self._wait_to_begin()
            self._check_meaning(folder)  # the controller may have been switched during the wait
            self._wait_to_begin()  # and asking takes time
            self._states.strict = True
            node.wait(lambda: self._states.sample)
            assert self._states.sample
            # A refusal comes before the watchdog is armed, as the stop action could drop a load.
            refuse(list(start_problems(self._settings, self._states.sample)))
            node.checks.append(self._check_states)
            with watchdog.guarding(stop, node.check):
                try:
                    yield
                finally:
                    self._let_go()

    def run(self, trial: Trial) -> Episode:
        if not self._node.started:
            self._drive(None)
        self._node.wait_for_start()
        self._drive(trial)
        log, costs = self._runner.log, self._costs
        assert log
        if costs:
            end = log.end - 1e-7
            self._node.wait(lambda: costs.latest >= end, timeout=self._stale_after)
        return log.episode(self._cost)

    def finish(self, values: dict[str, float]) -> None:
        self._drive(None)

    def _stop_action(self) -> Callable[[Process], StopAction]:
        settings, node = self._settings, self._node.ros
        if settings.stop.action is None:
            return KeepLastCommand
        if settings.stop.action == "service":
            return partial(CallService, service=node.resolve_service_name(settings.stop.service))
        zeros, copies = [0.0] * len(settings.joints), 1 if settings.lockstep else 5
        return partial(Publish, topic=self._publisher.topic_name, data=zeros, copies=copies)

    def _connect(self, stop: StopAction) -> None:
        wait, name = self._node.wait, self._node.ros.resolve_topic_name
        joints = ", ".join(self._settings.joints)
        wait(lambda: self._states.sample, f"{name('joint_states')} with {joints}")
        wait(self._publisher.get_subscription_count, f"a subscriber to {name('commands')}")
        if costs := self._costs:
            wait(lambda: costs.heard, f"a cost on {name('running_cost')}")
        wait(stop.connected, f"the stop service {self._settings.stop.service}")
        wait(lambda: self._watchdog.ready, "the watchdog to reach the plant")

    def _wait_to_begin(self) -> None:
        self._node.wait_for_start()
        self._node.wait(
            lambda: self._settings.lockstep or self._states.age < 0.1, "stamps that advance"
        )

    def _check_meaning(self, folder: Path) -> None:
        has_run = any(record.get("ending") == "completed" for record in read_journal(folder))
        refuse(meaning_problems(self._settings, self._inquiry.describe_plant(), has_run))

    def _drive(self, trial: Trial | None) -> None:
        """Run `trial`, or with None bring the plant to rest, and wait until that is done."""
        with self._lock:
            self._runner.begin(trial)
            self._driving = True
            self._answer()
        self._node.wait(lambda: self._runner.idle)
        while self._runner.trips_between:
            say(f"Between trials, {self._runner.trips_between.pop(0)}. The hold gains took over.")

    def _take(self, message: JointState) -> None:
        with self._lock:
            try:
                if sample := self._states.take(message):
                    self._unanswered = sample
                    self._answer()
            except Exception:
                if self._driving:
                    self._driving = False
                    self._begin_stop()
                raise

    def _let_go(self) -> None:
        """Send no more commands. The stop action follows."""
        self._driving = False
        if self._lock.acquire(timeout=0.1):  # the last command goes first, unless the policy hangs
            self._lock.release()
        try:
            self._watchdog.check()
        except Stopped:  # a command that was on its way during a freeze may have undone its stop
            self._begin_stop()
        if self._settings.interface == "velocity":
            self._send_zeros()

    def _begin_stop(self) -> None:
        """Send the stop at once: the main thread may be blocked by a terminal or a disk."""
        settings = self._settings
        if settings.lockstep:
            return
        if settings.stop.action == "zero" or settings.interface == "velocity":
            self._send_zeros()
        if self._stop_caller:
            self._stop_caller.call(Trigger.Request())

    def _send_zeros(self) -> None:
        self._publisher.publish(Float64MultiArray(data=[0.0] * len(self._settings.joints)))

    def _answer(self) -> None:
        """Send the command for the latest sample, if it needs one. The caller holds the lock."""
        runner, lockstep = self._runner, self._settings.lockstep
        if not (self._driving and self._unanswered) or (lockstep and runner.idle):
            return
        self._receiver.check()
        sample, self._unanswered, was_idle = self._unanswered, None, runner.idle
        self._message.data = array.array("d", runner.step(sample).tobytes())
        self._watchdog.check()  # it takes over if this process freezes during the step
        if self._driving:
            self._publisher.publish(self._message)
        if lockstep:
            self._states.expect()
        if runner.idle and not was_idle:
            self._node.process.wake()

    def _check_states(self) -> None:
        if not (self._settings.lockstep and self._unanswered):
            self._states.check()
        if not self._publisher.get_subscription_count():
            raise Stopped(f"nothing subscribes to {self._publisher.topic_name} any more")
