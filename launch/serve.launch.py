"""Serve the correction of run:=FOLDER, between a planner such as MoveIt and the controller."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from wp_controller.ros.process import PARENT

STOP_TIME = "15"  # s that the node has to stop its goal, before launch sends the next signal
ARGUMENTS = {
    "run": (None, "The folder of a run that learned a correction"),
    "controller": ("", "The trajectory controller's node, if it is not the run's"),
    "node_name": ("", "This node's name, if not the controller's with _corrected added"),
    "force": ("false", "Serve an arm that does not match the run"),
}


def generate_launch_description() -> LaunchDescription:
    """The arguments, and the node that they describe."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    run, controller, name, force = (context.launch_configurations[key] for key in ARGUMENTS)
    if force.lower() not in ("true", "false"):
        raise RuntimeError(f"force must be true or false, not {force!r}")
    options = [f"--controller={controller}"] if controller else []
    options += ["--force"] if force.lower() == "true" else []
    node = Node(
        executable=sys.executable,  # a script's folder depends on whether colcon or pip made it
        arguments=[
            "-m",
            "wp_controller",
            "serve",
            str(Path(run).expanduser().absolute()),
            *options,
        ],
        name=name or None,
        exec_name="serve",
        additional_env={PARENT: str(os.getpid()), "PYTHONUNBUFFERED": "1"},
        output="screen",
        sigterm_timeout=STOP_TIME,
        sigkill_timeout=STOP_TIME,
        on_exit=_end,
    )
    return [node]


def _end(event: ProcessExited, context: LaunchContext) -> None:
    """Only an exception makes launch exit with a failure."""
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed with exit status {event.returncode}")
