"""The `record` command: a motion file from what a controller is asked to follow."""

from __future__ import annotations

import math
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from wp_controller.errors import BadInput, Stopped
from wp_controller.motion.files import read_motion, write_csv
from wp_controller.motion.files.capture import trimmed, without_restarts
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.progress import say


def record(options: Namespace) -> None:
    """Save the motion that your own program runs, until Ctrl-C. Sends nothing."""
    out = options.out
    if os.path.lexists(out) or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise BadInput(f"{out} exists already, or its folder cannot be written to")
    if out.suffix.lower() != ".csv":
        raise BadInput(f"--out must name a .csv file, not {out}")
    if options.seconds is not None and not 0 < options.seconds < math.inf:
        raise BadInput(f"--seconds must be above 0, not {options.seconds}")
    arguments = RosArguments.parse("recorder", options.ros)
    from wp_controller.ros.process import helper_process
    from wp_controller.ros.reference_recorder import ReferenceRecorder

    with helper_process(arguments) as process:
        recorder = ReferenceRecorder(process, arguments.full(options.controller))
        samples = trimmed(without_restarts(recorder.record(options.seconds, say)))
    time = (samples.time - samples.time[0]).round(6)
    out = new_file(out)
    write_csv(out, samples.joints, time, samples.positions.round(9))
    try:
        motion = read_motion(out, samples.joints)
    except BadInput as error:
        raise Stopped(f"{out} was written, but cannot be run until you edit it.\n{error}") from None
    say(f"Wrote {out}: {motion.duration:.1f} s of motion in {len(time):,} rows.")


def new_file(wanted: Path) -> Path:
    """Create `wanted`, or a file with a number added if that name was taken while recording."""
    path, number = wanted, 1
    while True:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
