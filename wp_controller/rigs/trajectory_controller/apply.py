"""`apply` and `restore`: check that the arm is the run's, then change its values and watch it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wp_controller.errors import Stopped, refuse
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller import findings
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.hand_over import hand_over, mismatches
from wp_controller.rigs.trajectory_controller.inspection import Inspection
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.rigs.trajectory_controller.stop_action import ArmStop
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import Process, helper_process
from wp_controller.schema.arguments import is_demo
from wp_controller.tuning.job import Job
from wp_controller.tuning.mismatch import refuse_mismatches
from wp_controller.tuning.result import NAME, read_result

PATIENCE = 10.0  # s


def apply_values(
    job: Job[ArmSettings], folder: Path, values: FloatValues | None, force: bool
) -> None:
    """Give the controller the tuned `values` of the run in `folder`, or with None its originals."""
    settings, originals = job.settings, job.originals or {}
    backup = ParameterBackup(settings.controller)
    backup.lock()
    with helper_process(job.arguments) as process:
        client = ParameterClient(process, settings.controller, originals)
        found = Inspection(process, client, settings.joints)
        survey = found.survey
        refuse(list(findings.link_problems(survey)))
        absent = [name for name in values or originals if name not in survey.parameters]
        if absent or tuple(survey.joints) != settings.joints:
            raise Stopped(
                f"{settings.controller} does not have the joints and parameters of this run"
            )
        cut_off = values is None and survey.backup is not None and survey.backup[1] == originals
        if not cut_off:
            leftover = survey.backup and findings.leftover_problem(survey)
            refuse([*findings.rest_problems(survey), *filter(None, [leftover])])

        read = {name: survey.parameters.get(name) for name in originals}
        live = {n: v for n, v in read.items() if isinstance(v, float)} | survey.hidden_gains
        new = {n: v for n, v in (values or originals).items() if n in live}
        setup = survey.setup(settings, live, [p.name for p in job.parameters])
        known = [] if cut_off else [originals, *_tuned(folder, originals)]
        found_wrong = list(mismatches(survey, job.robot, known, setup, new))
        if is_demo(settings.controller):
            found_wrong.append("the run was simulated")
        refuse_mismatches(found_wrong, force)

        found.link.address = replace(found.link.address, tolerances=survey.tolerances(settings))
        found.link.flush()
        if cut_off:
            _rescue(ArmStop(found.link, replace(setup, originals=live | new)), live)
            return
        backup.write(folder, originals)
        _ramp(process, ArmStop(found.link, setup), new)
        backup.clear()
        backup.note_applied(new, [*job.robot.get("earlier", []), *[originals] * bool(values)])


def _tuned(folder: Path, originals: FloatValues) -> list[FloatValues]:
    return [originals | read_result(folder)["values"]] if (folder / NAME).exists() else []


def _ramp(process: Process, stop: ArmStop, values: FloatValues) -> None:
    """If anything goes wrong, the rescue brings back the values that were live."""

    def check() -> None:
        if process.signalled:
            raise Stopped(f"it received {process.signalled}")

    try:
        hand_over(stop.rescue, values, check)
    except Stopped as error:
        if stop.carry_out(PATIENCE):
            raise Stopped(f"{error}. The gains are back as they were") from None
        raise Stopped(f"{error}. The gains are NOT confirmed back: {stop.problem}") from None


def _rescue(stop: ArmStop, live: FloatValues) -> None:
    """Finish what a run that was cut off could not. Its reference suits the gains that it left."""
    rescue, executor = stop.rescue, stop.rescue.executor
    rescue.gains.values = live
    if (
        executor.wait(lambda: executor.watch.has_rested(0.1), 1.0)
        and not executor.link.foreign_goal
    ):
        rescue.adopt()
    if not stop.carry_out(PATIENCE):
        raise Stopped(f"the original gains are NOT confirmed back: {stop.problem}")
