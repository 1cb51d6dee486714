"""The `serve` node: it looks at the arm, starts its watchdog, and relays until it is signalled."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from std_msgs.msg import String

from wp_controller.errors import Stopped
from wp_controller.rigs.trajectory_controller.ros_link import Address
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.ros.messages import LATCHED
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import DISCOVERY, Process, ros_process
from wp_controller.ros.watchdog import Watchdog
from wp_controller.schema.arguments import RosArguments
from wp_controller.serving.action import ActionRelay
from wp_controller.serving.client import ControllerClient
from wp_controller.serving.controller import Controller
from wp_controller.serving.offsets import Offsets
from wp_controller.serving.planner import Planner
from wp_controller.serving.run_folder import LearnedRun
from wp_controller.serving.stop_action import CancelOurGoal
from wp_controller.serving.stream import Stream
from wp_controller.serving.topic import TopicRelay
from wp_controller.tuning.mismatch import refuse_mismatches
from wp_controller.tuning.progress import say

START_UP = 30.0  # s to wait for a controller that is launched at the same time
STOP_TIMEOUT = 10.0  # s for which the watchdog tries to stop a goal
SUPERVISION = 0.02  # s between two checks of a running goal
STUCK = 6.0  # s in one callback, after which the watchdog takes over


def serve_run(
    run: LearnedRun, robot: Mapping[str, Any], arguments: RosArguments, controller: str, force: bool
) -> None:
    """Serve the node `controller`, if it is like the run's `robot` or with `force`."""
    with ros_process(arguments.name, arguments.words, start_parameter_services=False) as process:
        survey = _survey(process, controller)
        refuse_mismatches(run.mismatches(survey, robot), force)
        client = ControllerClient(process, Address(controller, survey.joints, survey.interface))
        make = partial(CancelOurGoal.for_watchdog, address=client.address)
        action = None
        while not process.signalled:
            with closing(Watchdog(make, STOP_TIMEOUT, run.folder)) as watchdog:
                _connect(process, client, watchdog)
                action = action or _relays(process, client, run, Controller.of(survey))
                _serve(process, client, watchdog, action)


def _survey(process: Process, controller: str) -> Survey:
    """The controller's parameters and the URDF. The arm may be moving, slowed down or inactive."""
    descriptions: list[String] = []
    process.node.create_subscription(String, "robot_description", descriptions.append, LATCHED)
    parameter_client = ParameterClient(process, controller)
    say(f"Looking for {controller} and robot_description")
    _wait(process, lambda: not parameter_client.missing(), START_UP - DISCOVERY)
    parameter_client.reach()
    parameters = parameter_client.everything()
    joints = parameters.get("joints")
    if not (isinstance(joints, list) and parameters.get("command_interfaces")):
        raise Stopped(f"{controller} is not a joint_trajectory_controller")
    _wait(process, lambda: descriptions, DISCOVERY)
    return Survey(controller, parameters, joints, descriptions[-1].data if descriptions else "")


def _wait(process: Process, until: Callable[[], object], timeout: float) -> bool:
    done = process.spin_until(lambda: process.signalled or until(), timeout)
    if process.signalled:
        raise Stopped(f"it received {process.signalled}")
    return done


def _connect(process: Process, client: ControllerClient, watchdog: Watchdog) -> None:
    def ready() -> bool:
        watchdog.check()
        return watchdog.ready and client.connected()

    if not _wait(process, ready, START_UP):
        raise Stopped(f"{client.address.controller} offers no follow_joint_trajectory action")
    _wait(process, client.state, 1.0)  # an inactive controller has none, and is served too


def _relays(
    process: Process, client: ControllerClient, run: LearnedRun, controller: Controller
) -> ActionRelay:
    offsets = Offsets(run.correction, controller)
    planner = Planner(offsets, controller)
    action = ActionRelay(process.node, client, planner, controller)
    TopicRelay(process.node, client, planner, Stream(offsets, controller), action)
    gc.collect()
    gc.freeze()  # or else a long goal's objects set off a collection of all that is loaded
    return action


def _serve(
    process: Process, client: ControllerClient, watchdog: Watchdog, action: ActionRelay
) -> None:
    """Returns on a signal, or when the watchdog has taken over or gone. No goal is left running."""
    supervised = time.monotonic()

    def vitals() -> None:
        if time.monotonic() - supervised > STUCK:
            raise Stopped("the node is stuck")

    with watchdog.guarding(CancelOurGoal(client), vitals):
        name, reason = process.node.get_fully_qualified_name(), "The correcting node has ended."
        action.accepting = True
        say(f"Serving {name}/follow_joint_trajectory and {name}/joint_trajectory")
        try:
            while not process.signalled:
                process.spin(SUPERVISION)
                if time.monotonic() - supervised >= SUPERVISION:
                    watchdog.check()
                    action.supervise()
                    supervised = time.monotonic()
        except Stopped:
            reason = "The correcting node froze, or lost its watchdog."
            say(f"{reason} It takes goals again once a new watchdog is ready.")
        finally:
            action.suspend(reason)
            process.spin_until(lambda: False, 0.2)  # sends the last results
