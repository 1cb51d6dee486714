"""For `check`: looks at the nodes and the stop service, and changes nothing."""

from __future__ import annotations

from std_srvs.srv import Trigger

from wp_controller.errors import Stopped
from wp_controller.rigs.command.live_values import client_for
from wp_controller.rigs.command.names import on_nodes
from wp_controller.rigs.command.preparation import CommandJob, with_live_values
from wp_controller.rigs.command.survey import ParameterSurvey
from wp_controller.ros.caller import Caller
from wp_controller.ros.process import helper_process
from wp_controller.ros.rig import lacking


def ros_problems(job: CommandJob) -> list[str]:
    """What stands in the way of a run, on the nodes and at the stop service."""
    problems = []
    with helper_process(job.arguments) as process:
        if service := job.settings.stop.service:
            caller = Caller(process.node, Trigger, service)
            name = process.node.resolve_service_name(service)
            problems += lacking(process, {f"nothing offers {name}": lambda: caller.ready})
        if names := list(on_nodes(job.old)):
            client = client_for(process, names)
            try:
                client.reach()
                problems += with_live_values(job, ParameterSurvey(client, names))[1]
            except Stopped as error:
                problems.append(str(error))
    return problems
