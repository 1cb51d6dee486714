"""Tune the simulated pendulum, or with config:=FILE a plant of your own."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from wp_controller.cli.demo import config_path, isolation
from wp_controller.ros.process import PARENT

STOP_TIME = "30"  # s that a node has to stop the robot, before launch sends the next signal
ARGUMENTS = {
    "config": "Settings for a plant of your own. Starts only the tuner, which waits for ~/start",
    "demo": "The demo to run: pendulum (the default), reinforce or swing_up",
    "out": "The run's folder",
    "seed": "Seed of the learner",
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=meaning)
        for name, meaning in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    config, demo, out, seed = (context.launch_configurations[name] for name in ARGUMENTS)
    options = [f"--out={out}"] if out else []
    options += ["--ros-args", "-p", f"seed:={seed}", "--"] if seed else []
    if config and demo:
        raise RuntimeError("give config:=FILE or demo:=NAME, not both")
    if config:
        path = str(Path(config).expanduser().absolute())
        return [_node("tuner", ["wp_controller", "run", path, *options], dict(os.environ))]

    if demo == "wheel":
        raise RuntimeError("run this demo with: wp-controller demo --task wheel")
    path = str(config_path(demo or "pendulum"))
    environment, namespace = isolation()
    pendulum = ["wp_controller.ros.pendulum_node", "--ros-args", "--params-file", path, "--"]
    tuner = ["wp_controller", "run", path, "--start", *options]
    apart = {"namespace": namespace, "remappings": [("/diagnostics", "diagnostics")]}
    return [
        _node("pendulum", pendulum, environment, **apart),
        _node("tuner", tuner, environment, **apart),
    ]


def _node(label: str, command: list[str], environment: dict[str, str], **options: Any) -> Node:
    """Run a module. An executable's folder would depend on whether colcon or pip installed it."""
    return Node(
        executable=sys.executable,
        arguments=["-m", *command],
        exec_name=label,
        env={**environment, PARENT: str(os.getpid()), "PYTHONUNBUFFERED": "1"},
        output="screen",
        sigterm_timeout=STOP_TIME,
        sigkill_timeout=STOP_TIME,
        on_exit=_end,
        **options,
    )


def _end(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    """One node's end is everyone's. Only an exception makes launch exit with a failure."""
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed with exit status {event.returncode}")
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} has finished")
