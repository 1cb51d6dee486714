"""`init` and `check`, which look at a live robot and change nothing."""

from __future__ import annotations

from collections.abc import Sequence

from wp_controller.arm import findings
from wp_controller.arm.draft import draft
from wp_controller.arm.survey import Survey
from wp_controller.ros.claim import Claim
from wp_controller.ros.process import Process, helper_process
from wp_controller.ros.survey import DISCOVERY, listen, reach, survey
from wp_controller.run.job import Job
from wp_controller.run.progress import say
from wp_controller.schema.arguments import RosArguments
from wp_controller.spelling import listing


def init(
    arguments: RosArguments, name: str, amplitude: float, joints: Sequence[str], integral: bool
) -> str:
    """The text of settings for the controller `name`."""
    with helper_process(arguments) as process:
        found = _survey(process, name)
    findings.refuse(findings.problems(found))
    return draft(found, amplitude, joints, integral, arguments.node)


def check(job: Job) -> None:
    with helper_process(job.arguments) as process:
        if job.settings.rig == "ros2_control":
            found = _survey(process, job.settings.controller, [p.name for p in job.parameters])
            problems = findings.problems(found, job.settings)
        else:
            problems = _topic_problems(process, job)
    findings.refuse(problems)


def _survey(process: Process, name: str, values: Sequence[str] = ()) -> Survey:
    controller = reach(process, name, values)
    found = survey(process, controller, Claim(process, controller.node))
    for warning in findings.warnings(found):
        say(f"# Warning: {warning}")
    return found


def _topic_problems(process: Process, job: Job) -> list[str]:
    node, settings = process.node, job.settings
    topic = node.resolve_topic_name
    direct = settings.rig == "direct"
    out = topic("commands" if direct else "trial")
    needs = {f"nothing subscribes to {out}": lambda: node.count_subscribers(out)}
    if not direct or settings.cost.source == "running_cost":
        costs = topic("running_cost" if direct else "cost")
        needs[f"nothing publishes {costs}"] = lambda: node.count_publishers(costs)
    if settings.stop.service:
        service = node.resolve_service_name(settings.stop.service)
        needs[f"there is no service {service}"] = lambda: (
            service in dict(node.get_service_names_and_types())
        )
    process.spin_until(lambda: all(met() for met in needs.values()), DISCOVERY)
    problems = [
        f"{lack}. Start the plant, or remap the name." for lack, met in needs.items() if not met()
    ]
    if direct:
        states, samples, fault = listen(process, list(settings.joints))
        if fault or not samples:
            problems.append(fault or f"{topic('joint_states')} lacks {listing(states.missing)}.")
    return problems
