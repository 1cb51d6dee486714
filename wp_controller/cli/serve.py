"""The commands that use a learned correction. ROS is imported only by the one that needs it."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from wp_controller.cli.jobs import job_of_run
from wp_controller.errors import BadInput
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.progress import say


def serve(options: Namespace) -> None:
    """Correct the goals of a planner such as MoveIt, on their way to the controller."""
    from wp_controller.serving.run_folder import LearnedRun

    run, job = LearnedRun.load(options.folder), job_of_run(options.folder)
    controller = options.controller or run.result.get("controller")
    if not controller:
        raise BadInput(f"{options.folder} does not name its controller. Give --controller")
    given = RosArguments.parse(f"{controller.rpartition('/')[2]}_corrected", options.ros)
    if given.files or given.overrides.keys() - {"use_sim_time"}:
        raise BadInput("serve has no parameters")
    controller = given.full(controller)
    namespace = given.namespace
    if namespace == "/":  # robot_description is where the run found it, or beside the controller
        beside = controller.rpartition("/")[0] or "/"
        namespace = beside if options.controller else job.arguments.namespace
    arguments = replace(given, namespace=namespace, rest=given.rest + job.arguments.rest)
    if arguments.node == controller:
        raise BadInput(f"this node cannot have its controller's name, {controller}")

    from wp_controller.serving.node import serve_run

    serve_run(run, job.robot, arguments, controller, options.force)


def correct(options: Namespace) -> None:
    """Add a run's correction to a trajectory in a CSV file."""
    from wp_controller.serving.csv_file import correct_csv
    from wp_controller.serving.run_folder import LearnedRun

    run = LearnedRun.load(options.folder)
    say("\n".join(correct_csv(run.correction, options.trajectory, options.out)))
    if run.simulated:
        say("The run was simulated, so this suits its simulated arm and no robot.")
