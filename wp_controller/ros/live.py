"""The commands that look at, or set, a live robot without tuning it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from wp_controller.arguments import RosArguments
from wp_controller.arm import findings, gains
from wp_controller.arm.draft import draft
from wp_controller.arm.ledger import Ledger
from wp_controller.arm.survey import Survey
from wp_controller.errors import Stopped
from wp_controller.job import Job
from wp_controller.progress import say
from wp_controller.ros.claim import Claim
from wp_controller.ros.controller import Controller
from wp_controller.ros.process import Process, ros_process
from wp_controller.ros.survey import DISCOVERY, listen, reach, survey
from wp_controller.spelling import listing

RAMP_STEP = 0.03  # s
RAMP_TIME = 1.0  # s for each factor of e
MOVED = 0.01  # rad, while we listen


def init(
    arguments: RosArguments, name: str, amplitude: float, joints: Sequence[str], integral: bool
) -> str:
    """The text of settings for the controller `name`."""
    with _process(arguments) as process:
        found = _survey(process, name)
    findings.refuse(findings.problems(found))
    return draft(found, amplitude, joints, integral)


def check(job: Job) -> None:
    with _process(job.arguments) as process:
        if job.settings.rig == "ros2_control":
            found = _survey(process, job.settings.controller, [p.name for p in job.parameters])
            problems = findings.problems(found, job.settings)
        else:
            problems = _topic_problems(process, job)
    findings.refuse(problems)


def put(job: Job, values: gains.Values) -> None:
    """Ramp the live controller to `values`, with the arm at rest."""
    assert job.originals
    ledger = Ledger(job.settings.controller)
    ledger.lock()
    with _process(job.arguments) as process:
        controller = reach(process, job.settings.controller, job.originals)
        claim = Claim(process, controller.node)
        _, samples, _ = listen(process, list(job.settings.joints))
        if claim.contested:
            raise Stopped(f"another tuner is using {controller.node}")
        if samples and np.ptp([sample.position for sample in samples], axis=0).max() > MOVED:
            raise Stopped("the arm is moving. Gains are changed only at rest")
        live = controller.read(job.originals)
        if values is not job.originals and (run := ledger.unfinished(live)):
            raise Stopped(f"a run was cut off: first `wp-controller restore {run}`")
        _ramp(process, controller, live, live | values, job.settings.joints)
        if not ledger.unfinished(controller.read(job.originals)):
            ledger.clear()


def _ramp(
    process: Process,
    controller: Controller,
    old: gains.Values,
    new: gains.Values,
    joints: Sequence[str],
) -> None:
    drained = gains.switched_off(old, new, joints)
    steps = round(RAMP_TIME * gains.distance(old, new) / RAMP_STEP)
    for share in np.linspace(0, 1, steps + 2)[1:].tolist():
        controller.write(gains.draining(gains.between(old, new, share), drained, 1 - share))
        time.sleep(RAMP_STEP)
    controller.write(new)


def _process(arguments: RosArguments) -> AbstractContextManager[Process]:
    """Under a name of its own, so as not to be taken for a running tuner."""
    own = replace(arguments, name="_wp_controller")
    return ros_process(own.name, own.words, start_parameter_services=False)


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
