"""Looks at a live arm over ROS. It changes nothing."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from std_msgs.msg import String

from wp_controller.errors import Stopped
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.claim import Claim
from wp_controller.rigs.trajectory_controller.link import ControllerState
from wp_controller.rigs.trajectory_controller.ros_link import Address, RosLink
from wp_controller.rigs.trajectory_controller.survey import SURVEY_TIME, Survey
from wp_controller.ros.messages import LATCHED
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import DISCOVERY, Process, helper_process
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.progress import say

MOVING_SURVEY_TIME = 2.5  # s for which an arm that moves is watched


class Inspection:
    """The Survey of an arm, and the link over which it was made, which a run goes on to use.

    If `joints` are the controller's in another order, both follow that order.
    """

    def __init__(
        self,
        process: Process,
        client: ParameterClient,
        joints: Sequence[str] = (),
        stale_after: float = math.inf,
    ) -> None:
        say(f"# Looking at {client.node}, its controller_state and robot_description")
        self._process = process
        self.claim = Claim(process, client.node)
        descriptions: list[String] = []
        process.node.create_subscription(String, "robot_description", descriptions.append, LATCHED)
        client.reach()
        parameters = client.everything()
        self.survey = found = Survey(client.node, parameters)
        own = parameters.get("joints")
        if not all(isinstance(x, list) and x for x in (own, parameters.get("command_interfaces"))):
            return
        process.spin_until(lambda: descriptions or process.signalled, DISCOVERY)
        found = replace(
            found,
            joints=list(joints if sorted(joints) == sorted(own or []) else own or []),
            urdf_text=descriptions[-1].data if descriptions else "",
        )
        self.link = RosLink(process, Address(client.node, found.joints, found.interface), client)
        # A limit in N m is one on the command, and says nothing of a current.
        comparable = not (found.reports_current and found.interface == "effort")
        self.link.also_watch(comparable, stale_after)
        states, fault = self._listen()
        self.survey = replace(
            found,
            states=states,
            fault=fault,
            foreign_goal=self.link.foreign_goal,
            rival=self.claim.contested,
            backup=ParameterBackup(client.node).read(),
        )
        for warning in findings.warnings(self.survey):
            say(f"# Warning: {warning}")

    def _listen(self) -> tuple[list[ControllerState], str]:
        states: list[ControllerState] = []
        since = time.monotonic()  # the first state, once that has come
        try:
            while (waited := time.monotonic() - since) < DISCOVERY and not self._process.signalled:
                if waited > SURVEY_TIME and _are_enough(states):
                    break
                self._process.spin(0.0)
                for state in self.link.receive():
                    if not states:
                        since = time.monotonic()
                    if not states or state.sample.time > states[-1].sample.time:
                        states.append(state)
        except Stopped as error:
            return states, str(error)
        return states, self.link.fault


def _are_enough(states: Sequence[ControllerState]) -> bool:
    """An arm that moves is watched for longer, to tell a slow oscillation from a drift."""
    if not states:
        return False
    moves = np.ptp([state.sample.position for state in states], axis=0).max() > findings.MOVED
    watched = states[-1].sample.time - states[0].sample.time
    return watched > (MOVING_SURVEY_TIME if moves else SURVEY_TIME)


def survey_of(arguments: RosArguments, controller: str) -> Survey:
    """Start ROS, and look at a live controller."""
    with helper_process(arguments) as process:
        return Inspection(process, ParameterClient(process, controller)).survey
