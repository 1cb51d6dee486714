"""One function for each command. ROS is imported only by those that need it."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from wp_controller import export as exporting
from wp_controller import schema
from wp_controller.cli.jobs import job_of_run, load_job, plan, refuse_changes
from wp_controller.cli.resume import Standing, extension, keep_result, trials_in_file
from wp_controller.cli.run import conclude, run_tuning
from wp_controller.errors import BadInput, refuse
from wp_controller.rigs import rig_class
from wp_controller.schema.arguments import FLAG, RosArguments
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Journal, run_folder
from wp_controller.tuning.progress import say
from wp_controller.tuning.result import read_result, refuse_a_correction
from wp_controller.tuning.settings import MEASURE


def init(options: Namespace) -> None:
    """Write settings from a live trajectory controller, or from any node's parameters."""
    if bool(options.controller) == bool(options.node):
        raise BadInput("give either --controller NAME, or --node NAME with --parameters")
    if options.out.exists() or not options.out.parent.is_dir():
        raise BadInput(f"{options.out} exists already, or its folder does not")
    arguments = RosArguments.parse("tuner", options.ros)
    text = (_node_draft if options.node else _arm_draft)(options, arguments)
    with options.out.open("x", encoding="utf-8") as file:
        file.write(text)
    say(f"Wrote {options.out}" + ". Fill in `command` and `stop`." * bool(options.node))


def check(options: Namespace) -> None:
    """Show the settings and what a run would do, and look at the robot. Changes nothing."""
    job = load_job(RosArguments.parse("tuner", options.ros, options.settings))
    say(schema.dump(job.settings, job.arguments.name))
    say("\n".join(f"# {line}" for text in plan(job) for line in text.splitlines()))
    if not options.offline:
        refuse(rig_class(job.settings).inspect(job))
        say("# The robot is ready.")


def run(options: Namespace) -> None:
    """Run the tuner. Nothing moves before --start or the ~/start service."""
    arguments = RosArguments.parse("tuner", options.ros, options.settings)
    if not arguments.files and not arguments.overrides:
        raise BadInput("name a settings file")
    _run_job(load_job(arguments), _creator(options.out), options.start)


def measure(options: Namespace) -> None:
    """Probe the arm under its present gains, and report how close to instability they are."""
    only_measuring = [FLAG, "-p", f"method:={MEASURE}", "-p", "start_from:=''"]
    arguments = RosArguments.parse("tuner", [*options.ros, *only_measuring], options.settings)
    _run_job(load_job(arguments), _creator(options.out), options.start)


def resume(options: Namespace) -> None:
    """Go on with a run, or give it more trials."""
    folder, job = options.folder, job_of_run(options.folder)
    standing = Standing.of(folder)
    trials = options.trials
    if trials is None:
        trials = max(standing.budgets[-1], 0 if options.as_begun else trials_in_file(job))
    changes = extension(replace(job.settings, trials=standing.budgets[-1]), standing, trials)
    if standing.result and not changes:
        say("This run has ended. To learn on, raise its trials with --trials.")
        conclude(folder, standing.result)
        return
    if not options.as_begun:
        refuse_changes(job, [*standing.budgets, trials])
    job = _redirected(replace(job, settings=replace(job.settings, trials=trials)), options)

    def reopen(_: Job) -> Journal:
        if standing.result:
            say(f"The result so far is kept in {keep_result(folder, standing.result)}")
        return Journal.reopen(folder, changes)

    # An ended run stays so until the plant is found. Any other may still be running: see first.
    journal = None if standing.result else reopen(job)
    _run_job(job, lambda found: journal or reopen(found), options.start)


def apply(options: Namespace) -> None:
    """Put a run's tuned values on the live controller or nodes."""
    job, result = _live_job(options), read_result(options.folder)
    refuse_a_correction(result)
    if not result["improved"]:
        say("This run found no improvement, so nothing was changed.")
        return
    rig_class(job.settings).apply(job, options.folder, result["values"], options.force)
    say("The tuned values are live until their node is loaded again. `export` keeps them.")


def restore(options: Namespace) -> None:
    """Put the values from before a run back on the live controller or nodes."""
    job = _live_job(options)
    rig_class(job.settings).apply(job, options.folder, None, options.force)
    say("The original values are back.")


def export(options: Namespace) -> None:
    """Show, or with --write make, the change to a controller's YAML file."""
    say(exporting.export(options.result, options.into, options.write, options.force).rstrip())


def report(options: Namespace) -> None:
    """Write report.html again from the journal."""
    from wp_controller.report import write_report

    say(f"Report in {write_report(options.folder)}")


def _arm_draft(options: Namespace, arguments: RosArguments) -> str:
    if options.parameters:
        raise BadInput("--parameters needs --node")
    if options.amplitude is None and not options.motion:
        raise BadInput("give --amplitude for a motion about the present pose, or --motion FILE")
    if options.amplitude is not None and not 0 < options.amplitude <= math.pi:
        raise BadInput(f"--amplitude must be above 0 and at most π rad, not {options.amplitude}")
    from wp_controller.rigs.trajectory_controller.draft import draft_settings
    from wp_controller.rigs.trajectory_controller.inspection import survey_of

    controller = arguments.full(options.controller)
    if arguments.namespace == "/":  # a robot's topics are beside its controllers
        arguments = replace(arguments, namespace=controller.rpartition("/")[0] or "/")
    files = [str(path.absolute()) for path in options.motion]
    survey = survey_of(arguments, controller)
    return draft_settings(
        survey, arguments.node, options.amplitude, options.joints, files, options.integral
    )


def _node_draft(options: Namespace, arguments: RosArguments) -> str:
    if options.amplitude is not None or options.motion or options.joints or options.integral:
        raise BadInput("--amplitude, --motion, --joints and --integral need --controller")
    if not options.parameters:
        raise BadInput("--node needs --parameters, with the names of those to tune")
    from wp_controller.rigs.command.draft import draft_settings

    return draft_settings(arguments, options.node, options.parameters)


def _creator(folder: Path | None) -> Callable[[Job], Journal]:
    if folder:
        run_folder(folder)  # refuse a taken one before waiting for a robot
    return lambda job: Journal.create(run_folder(folder), job.header())


def _run_job(job: Job, open_journal: Callable[[Job], Journal], start: bool) -> None:
    with rig_class(job.settings).opened(job, start) as (rig, found):
        run_tuning(found, open_journal(found), rig)


def _live_job(options: Namespace) -> Job:
    job = job_of_run(options.folder)
    if job.originals is None:
        raise BadInput(
            f"{options.folder} is a run of the rig `{job.settings.rig}`, not of a live controller "
            "or of a node's parameters"
        )
    return _redirected(job, options)


def _redirected(job: Job, options: Namespace) -> Job:
    """A run keeps its namespace and remappings, unless new ones are given."""
    given, old = RosArguments.parse(job.arguments.name, options.ros), job.arguments
    if given.files or given.overrides:
        raise BadInput("a run keeps the settings that it began with, but for `resume --trials`")
    namespace = old.namespace if given.namespace == "/" else given.namespace
    arguments = replace(old, name=given.name, namespace=namespace, rest=given.rest + old.rest)
    return replace(job, arguments=arguments)
