"""The `external` rig: values go out on `trial`, the plant runs them, and `cost` comes back."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from std_msgs.msg import Float64MultiArray

from wp_controller.core.trial import WHOLE, Episode, Trial, scored
from wp_controller.errors import Stopped
from wp_controller.rigs.external.settings import ExternalSettings
from wp_controller.rigs.external.timeout import AdaptiveTimeout
from wp_controller.ros.process import helper_process
from wp_controller.ros.rig import RosRig, lacking
from wp_controller.ros.stop_action import Publish
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.ros.watchdog import Watchdog
from wp_controller.tuning.job import Job

SILENT_IN_A_ROW = 3  # trials without a cost that end the run


class ExternalRig(RosRig):
    """Publishes each trial's values with an id, and waits for the cost with that id."""

    def __init__(self, node: TunerNode, job: Job[ExternalSettings]) -> None:
        super().__init__(node, job)
        self._settings = job.settings
        self._names = [p.name for p in job.parameters]
        self._groups = list(dict.fromkeys(p.group or WHOLE for p in job.parameters))
        self._topic = node.ros.resolve_topic_name("trial")
        # The subscription comes first, so that a plant has heard of it before it gets a trial.
        self._costs = node.ros.create_subscription(Float64MultiArray, "cost", self._take, 100)
        self._make_stop = partial(
            Publish, topic=self._topic, data=self._keep_message(job.old), copies=1
        )
        self._stop = self._make_stop(node.process)
        self._awaited: int | None = None  # the id of the trial whose cost is awaited
        self._episode: Episode | None = None
        self._adaptive = AdaptiveTimeout()
        self._overdue: dict[float, float] = {}  # id -> when that trial was sent, in s

    @classmethod
    def inspect(cls, job: Job[Any]) -> list[str]:
        with helper_process(job.arguments) as process:
            node = process.node
            trial, cost = map(node.resolve_topic_name, ("trial", "cost"))
            needs = {
                f"nothing subscribes to {trial}": lambda: node.count_subscribers(trial),
                f"nothing publishes {cost}": lambda: node.count_publishers(cost),
            }
            return lacking(process, needs)

    @contextmanager
    def engaged(self, folder: Path) -> Iterator[None]:
        node, costs = self._node, self._costs.topic_name
        with closing(Watchdog(self._make_stop, self._settings.stop.patience, folder)) as watchdog:
            self._watchdog = watchdog
            node.checks.append(watchdog.check)
            node.wait(self._stop.connected, f"a plant that subscribes to {self._topic}")
            node.wait(lambda: node.ros.count_publishers(costs), f"a publisher of {costs}")
            node.wait(lambda: watchdog.ready, "the watchdog to reach the plant")
            node.wait_for_start()
            node.checks.append(self._check_plant)
            with watchdog.guarding(self._stop, node.check):
                yield

    def run(self, trial: Trial) -> Episode:
        self._node.wait_for_start()
        self._awaited, self._episode, began = trial.id, None, time.monotonic()
        data = [float(trial.id), *(float(trial.values[name]) for name in self._names)]
        self._stop.publisher.publish(Float64MultiArray(data=data))

        def over() -> bool:
            return bool(self._episode) or time.monotonic() - began >= self._timeout

        # The user is told of the wait only once it is unusually long.
        self._node.wait(over, timeout=2 * self._adaptive.longest)
        self._node.wait(over, f"the cost of trial {trial.id}")
        self._awaited = None
        if episode := self._episode:
            self._adaptive.answered(time.monotonic() - began, episode.ending == "completed")
            return episode
        reason = f"no cost came within {self._timeout:.3g} s (trial_timeout)"
        self._adaptive.missed()
        self._overdue[trial.id] = began
        return Episode("invalid", reason=reason)

    def finish(self, values: dict[str, float]) -> None:
        self._stop.situation = self._keep_message(values)
        self._watchdog.tell(self._stop.situation)

    def _keep_message(self, values: dict[str, float]) -> list[float]:
        """The message that tells the plant to keep `values`."""
        return [0.0, *(float(values[name]) for name in self._names)]

    @property
    def _timeout(self) -> float:
        return self._settings.trial_timeout or self._adaptive.seconds

    def _check_plant(self) -> None:
        if self._adaptive.silent >= SILENT_IN_A_ROW:
            raise Stopped(f"no cost came for {SILENT_IN_A_ROW} trials in a row")
        if not self._stop.connected():
            raise Stopped(f"the plant no longer subscribes to {self._topic}")

    def _take(self, message: Float64MultiArray) -> None:
        data: Sequence[float] = message.data
        groups = [WHOLE] if len(data) == 2 else self._groups
        if len(data) != 1 + len(groups):
            problem = f"{len(data)} numbers: send an id, then one cost or one per group"
        elif data[0] != self._awaited or self._episode:
            problem = f"id {data[0]:g}, which is not the trial in progress"
            if sent := self._overdue.pop(data[0], None):
                self._adaptive.answered_late(time.monotonic() - sent)
        else:
            self._episode = scored({g: {"cost": c} for g, c in zip(groups, data[1:], strict=True)})
            return
        logger = self._node.ros.get_logger()
        logger.warning(f"Ignored a cost with {problem}", throttle_duration_sec=1.0)
