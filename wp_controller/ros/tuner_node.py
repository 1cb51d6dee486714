"""The `tuner` node: the commands `run`, `resume` and `check`, on live ROS."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable

from wp_controller.arm import findings
from wp_controller.arm.ledger import Ledger
from wp_controller.arm.survey import Survey
from wp_controller.errors import Stopped
from wp_controller.loop.journal import Journal
from wp_controller.loop.rig import Rig
from wp_controller.ros.arm_rig import ArmRig, with_originals
from wp_controller.ros.claim import Claim
from wp_controller.ros.controller import Controller
from wp_controller.ros.direct_rig import DirectRig
from wp_controller.ros.external_rig import ExternalRig
from wp_controller.ros.process import ros_process
from wp_controller.ros.station import Station
from wp_controller.ros.survey import survey
from wp_controller.run.conduct import conduct
from wp_controller.run.job import Job

SWITCH_INTERVAL = 0.0005  # s: by default a busy thread keeps the control cycle waiting for 5 ms


def run(job: Job, open_journal: Callable[[Job], Journal], start: bool) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()  # or a full collection would hold up the control cycle to scan every module
    with ros_process(job.arguments.name, job.arguments.words) as process:
        station = Station(process, job.settings, start)
        try:
            job, journal, rig = open_rig(station, job, open_journal)
            conduct(job, journal, rig, station.publish)
        except Stopped as error:
            station.announce(f"stopped: {error}", failed=True)
            raise
        station.announce("finished")


def open_rig(
    station: Station, job: Job, open_journal: Callable[[Job], Journal]
) -> tuple[Job, Journal, Rig]:
    """An arm is inspected first: its original gains go into the job, and so into the journal."""
    if job.settings.rig != "ros2_control":
        journal = open_journal(job)
        kind = DirectRig if job.settings.rig == "direct" else ExternalRig
        return job, journal, kind(station, job, journal.folder)
    lock = Ledger(job.settings.controller).lock()
    found = _claim_arm(station, job)
    job = with_originals(job, found)
    journal = open_journal(job)
    return job, journal, ArmRig(station, job, journal.folder, found, lock)


def _claim_arm(station: Station, job: Job) -> Survey:
    process, name = station.process, job.settings.controller
    controller = Controller(process, name, [p.name for p in job.parameters])
    claim = Claim(process, name)
    station.wait(
        lambda: not controller.missing(), f"the parameters of {', '.join(controller.nodes)}"
    )
    found = survey(process, controller, claim)
    findings.refuse(findings.problems(found, job.settings, job.resumed))
    claim.stake()
    station.not_before = claim.sure_at

    def alone() -> None:
        if claim.contested:
            raise Stopped(f"another tuner is using {name}")

    station.checks.append(alone)
    return found
