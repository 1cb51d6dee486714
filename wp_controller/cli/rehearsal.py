"""The `demo` command: the whole flow on a simulated pendulum or wheel, or on the user's own arm."""

from __future__ import annotations

import math
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wp_controller.cli import commands
from wp_controller.cli.demo import arm_arguments, config_path, isolated, plant
from wp_controller.cli.jobs import load_job
from wp_controller.errors import BadInput
from wp_controller.files import urdf
from wp_controller.files.xacro import read_description
from wp_controller.files.yaml_text import inline
from wp_controller.motion.files import read_motion
from wp_controller.rigs.trajectory_controller.draft_motion import brisk_amplitude
from wp_controller.schema.arguments import RosArguments
from wp_controller.sim.arm.controller_file import read_controller
from wp_controller.spelling import advice, listing
from wp_controller.tuning.journal import run_folder
from wp_controller.tuning.progress import say

INTERFACES = ("position", "velocity", "effort")  # of those that a robot offers, the first counts
ARM_OPTIONS = ("interface", "joints", "motion", "controllers", "controller")
AMPLITUDE = 0.3  # rad, at most


def demo(options: Namespace) -> None:
    """Tune a simulated plant, in two ROS 2 processes."""
    for name in ARM_OPTIONS:
        if getattr(options, name) and not options.urdf:
            raise BadInput(f"--{name} needs --urdf")
    if options.controller and not options.controllers:
        raise BadInput("--controller needs --controllers")
    with isolated() as shared:
        ros = [*shared, "-p", f"seed:={options.seed}", "-p", "stop.patience:=0", *options.ros]
        task = _wheel if options.task == "wheel" else _pendulum
        (_arm if options.urdf else task)(options, shared, ros)


def controller_parameters(options: Namespace, description: str) -> dict[str, Any]:
    """The parameters of the simulated controller. Says where its command interface comes from."""
    from wp_controller.sim.arm.model import arm_joints  # needs MuJoCo

    moving, offered = urdf.joint_limits(description), urdf.command_interfaces(description)
    parameters: dict[str, Any] = {}
    if options.controllers:
        file = read_controller(options.controllers, options.controller, moving, options.joints)
        say(f"Simulating {file.name} of {options.controllers}.")
        if file.ignored:
            say(f"The simulation leaves out {listing(file.ignored)}.")
        parameters = file.parameters
    allowed = parameters.get("joints", moving)
    for joint in options.joints:
        if joint not in allowed:
            raise BadInput(f"--joints: {joint} cannot be moved. {advice(joint, allowed)}")
    arm = arm_joints(description)
    driven = [joint for joint in arm if offered.get(joint)] or arm
    joints = parameters.setdefault("joints", [j for j in moving if j in options.joints] or driven)

    if options.interface:
        interfaces, source = [options.interface], "as --interface asks"
    elif options.controllers:
        interfaces, source = parameters["command_interfaces"], "from the controller file"
    else:
        interfaces, source = _tagged([offered[joint] for joint in joints if offered.get(joint)])
    say(f"Command interface: {' and '.join(interfaces)}, {source}.")
    if "position" not in interfaces:
        parameters.pop("state_interfaces", None)
    return parameters | {"command_interfaces": interfaces}


def _tagged(offers: Sequence[Sequence[str]]) -> tuple[list[str], str]:
    """The interface that every joint offers, and where that is written."""
    if not offers:
        return ["effort"], "since no ros2_control tag names one. --interface chooses another"
    shared = [name for name in INTERFACES if all(name in offer for offer in offers)]
    if not shared:
        raise BadInput("the joints in the ros2_control tag share no interface. Give --interface")
    others = f", which also offers {' and '.join(shared[1:])}" * (len(shared) > 1)
    return shared[:1], f"from the URDF's ros2_control tag{others}"


def _pendulum(options: Namespace, shared: list[str], ros: list[str]) -> None:
    settings = config_path(options.task)
    own = ["-p", f"seed:={options.seed}", "--params-file", str(settings)]
    with plant("pendulum_node", [*shared, *own]):
        commands.run(Namespace(settings=settings, ros=ros, out=options.out, start=True))


def _wheel(options: Namespace, shared: list[str], ros: list[str]) -> None:
    """The trials' script runs under this interpreter, and in the demo's namespace."""
    script = [sys.executable, str(files("wp_controller.ros") / "wheel_trial.py"), *shared]
    ros = ["-p", f"command:={inline(script)}", *ros]
    with plant("wheel_node", [*shared, "-p", f"seed:={options.seed}"]):
        commands.run(Namespace(settings=config_path("wheel"), ros=ros, out=options.out, start=True))


def _arm(options: Namespace, shared: list[str], ros: list[str]) -> None:
    from wp_controller.sim.arm.stand_in import SimSettings, StandIn

    description = read_description(options.urdf)
    parameters = controller_parameters(options, description)
    joints, limits = parameters["joints"], urdf.joint_limits(description)
    sim: dict[str, Any] = {
        "rate": float(min(SimSettings.rate, parameters.get("update_rate", math.inf)))
    }
    if motions := [read_motion(file, joints) for file in options.motion]:
        sim["pose"] = tuple(motions[0].start.tolist())
    with TemporaryDirectory() as scratch:
        robot = Path(scratch, "robot.urdf")
        robot.write_text(description, encoding="utf-8")
        StandIn(SimSettings(urdf=str(robot), **sim), parameters)  # refuses what it cannot simulate
        arguments = [*shared, *arm_arguments(robot, options.seed)]
        for name, value in (parameters | {f"sim.{key}": sim[key] for key in sim}).items():
            arguments += ["-p", f"{name}:={inline(value)}"]
        folder = run_folder(options.out)
        settings = folder / "settings.yaml"
        amplitude = brisk_amplitude((limits[joint] for joint in joints), AMPLITUDE)
        choices = {
            "controller": "arm_controller",
            "amplitude": None if motions else amplitude,
            "joints": options.joints,
            "motion": options.motion,
            "integral": False,
            "node": None,
            "parameters": [],
        }
        with plant("arm_node", arguments):
            commands.init(Namespace(ros=ros, out=settings, **choices))
            say("\n".join(commands.plan(load_job(RosArguments.parse("tuner", ros, settings)))))
            commands.run(Namespace(settings=settings, ros=ros, out=folder, start=True))
