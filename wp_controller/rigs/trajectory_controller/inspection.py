"""Looks at a live arm. It changes nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from wp_controller.errors import Stopped, refuse
from wp_controller.files.urdf import joint_limits
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.backup import GainBackup
from wp_controller.rigs.trajectory_controller.claim import Claim
from wp_controller.rigs.trajectory_controller.controller import Controller
from wp_controller.rigs.trajectory_controller.draft import draft
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.ros.joint_states import listen
from wp_controller.ros.process import DISCOVERY, Process, helper_process
from wp_controller.schema.arguments import RosArguments
from wp_controller.spelling import advice
from wp_controller.tuning.progress import say

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def reach(process: Process, name: str, values: Iterable[str] = ()) -> Controller:
    controller = Controller(process, name, values)
    if not process.spin_until(lambda: not controller.missing() or process.signalled, DISCOVERY):
        pairs = process.node.get_node_names_and_namespaces()
        nodes = {f"{space.rstrip('/')}/{node}" for node, space in pairs if node[0] != "_"}
        nodes.discard(process.node.get_fully_qualified_name())
        missing = controller.missing()[0]
        hint = (
            advice(missing, sorted(nodes)) if nodes else "No node is in sight; check ROS_DOMAIN_ID"
        )
        raise Stopped(f"there is no node {missing} with parameters. {hint}")
    return controller


def survey(process: Process, controller: Controller, claim: Claim) -> Survey:
    say(f"# Looking at {controller.node}, joint_states and robot_description")
    descriptions: list[String] = []
    node = process.node
    subscription = node.create_subscription(
        String, "robot_description", descriptions.append, LATCHED
    )
    parameters = controller.everything()
    joints = parameters.get("joints") or []
    states, samples, fault = listen(process, joints)
    process.spin_until(lambda: descriptions or not joints, DISCOVERY)
    node.destroy_subscription(subscription)
    positions = np.array([sample.position for sample in samples] or [np.zeros(len(joints))])
    efforts = [sample.effort for sample in samples if sample.effort is not None]
    span = samples[-1].time - samples[0].time if len(samples) > 1 else math.inf
    pose = dict(zip(joints, np.median(positions, axis=0).tolist(), strict=True))
    return Survey(
        controller=controller.node,
        parameters=parameters,
        urdf=joint_limits(descriptions[-1].data) if descriptions else None,
        pose={j: x for j, x in pose.items() if samples or fault or j not in states.missing},
        efforts=dict(zip(joints, np.mean(efforts, axis=0).tolist(), strict=True))
        if efforts
        else {},
        rate=1 / np.median(np.diff([s.time for s in samples])) if len(samples) > 1 else 0.0,
        fault=fault,
        noiseless=not np.ptp(positions, axis=0).any(),
        speed=float(np.ptp(positions, axis=0).max(initial=0)) / span,
        rival=claim.contested,
        unfinished=GainBackup(controller.node).unfinished(parameters),
    )


def look(process: Process, name: str, values: Iterable[str] = ()) -> Survey:
    controller = reach(process, name, values)
    found = survey(process, controller, Claim(process, controller.node))
    for warning in findings.warnings(found):
        say(f"# Warning: {warning}")
    return found


def draft_settings(
    arguments: RosArguments, name: str, amplitude: float, joints: list[str], integral: bool
) -> str:
    with helper_process(arguments) as process:
        found = look(process, name)
    refuse(findings.problems(found))
    return draft(found, amplitude, joints, integral, arguments.node)
