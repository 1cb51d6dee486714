"""The `running_cost` topic, for the rigs that can take their cost from it."""

from __future__ import annotations

from std_msgs.msg import Float64MultiArray

from wp_controller.control.running_cost import RunningCost
from wp_controller.ros.pump import Pump
from wp_controller.run.job import Job
from wp_controller.trial import WHOLE


def follow_running_cost(pump: Pump, job: Job) -> RunningCost | None:
    if job.settings.cost.source != "running_cost":
        return None
    costs = RunningCost(list(dict.fromkeys(p.group or WHOLE for p in job.parameters)))
    lockstep = job.settings.lockstep
    pump.subscribe(Float64MultiArray, "running_cost", lambda m: costs.add(m.data), 1000, lockstep)
    return costs
