"""`demo --urdf`: `init`, `check` and `run` on a simulation of the user's own arm."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wp_controller.cli.jobs import load_job, plan
from wp_controller.cli.run import run_tuning
from wp_controller.errors import BadInput
from wp_controller.files import urdf
from wp_controller.files.urdf import COMMAND_INTERFACES
from wp_controller.files.xacro import read_description
from wp_controller.motion.files import read_motion
from wp_controller.rigs.trajectory_controller.draft import draft_settings
from wp_controller.rigs.trajectory_controller.draft_motion import brisk_amplitude
from wp_controller.rigs.trajectory_controller.simulated import SimulatedRig, StandInLink
from wp_controller.schema.arguments import FLAG, RosArguments, demo_namespace
from wp_controller.sim.arm.controller_file import read_controller
from wp_controller.sim.arm.model import arm_joints
from wp_controller.sim.arm.stand_in import SimSettings, StandIn
from wp_controller.spelling import advice, listing
from wp_controller.tuning.journal import Journal, run_folder
from wp_controller.tuning.progress import say

AMPLITUDE = 0.3  # rad, at most


def rehearse(options: Namespace) -> None:
    """Write settings for the simulated arm into the run's folder, show the plan, and run it."""
    robot = _simulated_arm(options)
    link, folder = StandInLink(robot), run_folder(options.out)
    words = [FLAG, "-p", f"seed:={options.seed}", *options.ros, "-r", f"__ns:={demo_namespace()}"]
    tuner = RosArguments.parse("tuner", words)
    survey = link.survey(tuner.full("arm_controller"))
    files = [str(path.absolute()) for path in options.motion]
    amplitude = None if files else brisk_amplitude(map(survey.limits, survey.joints), AMPLITUDE)
    text = draft_settings(survey, tuner.node, amplitude, options.joints, files)
    (settings := folder / "settings.yaml").write_text(text, encoding="utf-8")
    say(f"Wrote {settings}")
    job = load_job(RosArguments.parse("tuner", words, settings))
    say("\n".join(plan(job)))
    rig = SimulatedRig(job, link)
    run_tuning(rig.job, Journal.create(folder, rig.job.header()), rig)


def controller_parameters(options: Namespace, description: str) -> dict[str, Any]:
    """The parameters of the simulated controller. Says where its command interface comes from."""
    if options.controller and not options.controllers:
        raise BadInput("--controller needs --controllers")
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
    shared = [name for name in COMMAND_INTERFACES if all(name in offer for offer in offers)]
    if not shared:
        raise BadInput("the joints in the ros2_control tag share no interface. Give --interface")
    others = f", which also offers {' and '.join(shared[1:])}" * (len(shared) > 1)
    return shared[:1], f"from the URDF's ros2_control tag{others}"


def _simulated_arm(options: Namespace) -> StandIn:
    """It starts where the first of the user's motions does, if there are any."""
    description = read_description(options.urdf)
    parameters = controller_parameters(options, description)
    motions = [read_motion(file, parameters["joints"]) for file in options.motion]
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "robot.urdf")
        file.write_text(description, encoding="utf-8")
        settings = SimSettings(
            urdf=str(file),
            seed=options.seed,
            rate=min(SimSettings.rate, parameters.get("update_rate", math.inf)),
            pose=tuple(motions[0].start.tolist()) if motions else (),
        )
        return StandIn(settings, parameters)
