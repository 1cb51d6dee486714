"""The `running_cost` topic, for the rigs that can take their cost from it."""

from __future__ import annotations

from typing import Any

from std_msgs.msg import Float64MultiArray

from wp_controller.core.trial import WHOLE
from wp_controller.motion.running_cost import RunningCost
from wp_controller.ros.receiver import Receiver
from wp_controller.tuning.job import Job


def follow_running_cost(
    receiver: Receiver, job: Job[Any], reliable: bool = False
) -> RunningCost | None:
    """Subscribe `receiver` to the topic. None if the job takes its cost from elsewhere."""
    if job.settings.cost.source != "running_cost":
        return None
    costs = RunningCost(list(dict.fromkeys(p.group or WHOLE for p in job.parameters)))
    receiver.subscribe(
        Float64MultiArray, "running_cost", lambda m: costs.add(m.data), 1000, reliable
    )
    return costs
