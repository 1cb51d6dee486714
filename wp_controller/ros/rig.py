"""A rig that lives in the `tuner` node."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from wp_controller.errors import Stopped
from wp_controller.ros.process import DISCOVERY, Process, ros_process
from wp_controller.ros.tuner_node import TunerNode
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Record
from wp_controller.tuning.rig import Rig

SWITCH_INTERVAL = 0.0005  # s: by default a busy thread keeps the control cycle waiting for 5 ms


class RosRig(Rig):
    """Starts ROS and the node. A subclass may put what it finds on the plant into `job`."""

    def __init__(self, node: TunerNode, job: Job[Any]) -> None:
        self._node = node
        self.job = job

    @classmethod
    @contextmanager
    def opened(cls, job: Job[Any], start: bool) -> Iterator[tuple[Rig, Job[Any]]]:
        sys.setswitchinterval(SWITCH_INTERVAL)
        gc.freeze()  # or a full collection would hold up the control cycle to scan every module
        with tuner_node(job, start) as node:
            rig = cls(node, job)
            yield rig, rig.job

    def publish(self, record: Record, tally: Record) -> None:
        self._node.publish(record, tally)


@contextmanager
def tuner_node(job: Job[Any], start: bool) -> Iterator[TunerNode]:
    """Start ROS and the node, which announces how the run has ended."""
    with ros_process(job.arguments.name, job.arguments.words) as process:
        node = TunerNode(process, job.settings, start)
        try:
            yield node
        except Stopped as error:
            node.announce(f"stopped: {error}", failed=True)
            raise
        node.announce("finished")


def lacking(process: Process, needs: Mapping[str, Callable[[], object]]) -> list[str]:
    """For `inspect`: the keys of `needs` whose test still fails once discovery has had its time."""
    process.spin_until(lambda: all(met() for met in needs.values()), DISCOVERY)
    return [
        f"{lack}. Start the plant, or remap the name." for lack, met in needs.items() if not met()
    ]
