"""`apply` and `restore`: check that the nodes are the run's, then change their values."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wp_controller.core.parameters import Values
from wp_controller.errors import Stopped, refuse
from wp_controller.rigs.command.backups import Backups
from wp_controller.rigs.command.live_values import PATIENCE, LiveValues, client_for
from wp_controller.rigs.command.names import on_nodes
from wp_controller.rigs.command.preparation import CommandJob
from wp_controller.rigs.command.stop_action import CommandStop, StopPlan
from wp_controller.rigs.command.survey import ParameterSurvey
from wp_controller.ros.process import helper_process
from wp_controller.schema.arguments import is_demo
from wp_controller.spelling import listing
from wp_controller.tuning.mismatch import refuse_mismatches
from wp_controller.tuning.progress import say
from wp_controller.tuning.result import NAME, read_result


def apply_values(job: CommandJob, folder: Path, values: Values | None, force: bool) -> None:
    """Give the nodes the tuned `values` of the run in `folder`, or with None its originals.

    After a run that was cut off, `restore` carries out the whole of its stop.
    """
    originals = job.originals or {}
    backups = Backups(originals)
    with backups.locked(), helper_process(job.arguments) as process:
        client = client_for(process, originals)
        client.reach()
        survey = ParameterSurvey(client, originals)
        refuse(survey.problems())
        left = [backup for backup in backups.read() if backup.node in client.nodes]
        was_cut_off = left and all(each.originals.items() <= originals.items() for each in left)
        if values is None and was_cut_off:
            stop = CommandStop(process, StopPlan.of(job, process, client.arrays))
            if not stop.carry_out(PATIENCE):
                raise Stopped(f"the run's stop is NOT confirmed: {stop.problem}")
            return
        refuse(list(survey.leftovers()))
        refuse_mismatches(_mismatches(job, folder, survey.values), force)
        new = on_nodes(values or originals)
        backups.write(folder, originals)
        _change(LiveValues(process, originals, client.arrays), survey.values, new, backups)
        earlier = job.robot.get("earlier", [])
        backups.note_applied(new, [*earlier, originals] if values else earlier)
    if plain := [name for name in values or {} if name not in new]:
        say(f"These have plain names, so no node was given them: {listing(plain)}.")


def _mismatches(job: CommandJob, folder: Path, live: Values) -> Iterator[str]:
    originals = job.originals or {}
    tuned = read_result(folder)["values"] if (folder / NAME).exists() else {}
    for name, value in live.items():
        if value not in (originals[name], tuned.get(name)):
            yield f"{name} is {value!r}, and the run began with {originals[name]!r}"
    if is_demo(job.arguments.namespace):
        yield "the run was simulated"


def _change(nodes: LiveValues, live: Values, new: Values, backups: Backups) -> None:
    """Either every node takes its new values, or all go back to the `live` ones."""
    problem = nodes.write(new)
    if problem and (left := nodes.write(live)):
        raise Stopped(f"{problem}. The values are NOT confirmed back: {left}")
    backups.clear()
    if problem:
        raise Stopped(f"{problem}. The values are back as they were")
