"""The file that a Tuner is saved in: one JSON object, with a format and a checksum."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wp_controller.core import snapshot
from wp_controller.core.trial import Exploration
from wp_controller.errors import BadInput
from wp_controller.files.atomic import write_atomically
from wp_controller.learners.learner import Proposal
from wp_controller.tuning.tuner_setup import expect

FORMAT = 1
KEY = "wp_controller_tuner"  # its value is the format
MAX_BYTES = 64 << 20

File = str | os.PathLike[str]


def path_of(file: File) -> Path:
    """`file` as a Path. Raises BadInput if it is none."""
    expect("file", file, str | os.PathLike, "a path")
    return Path(file)


def write(file: File, content: dict[str, Any]) -> None:
    """Replace `file` in one step. If that fails, it stays as it was."""
    body = json.dumps(content).encode()
    head = json.dumps({KEY: FORMAT, "sha256": _checksum(body)}).encode()
    data = b"%s, %s" % (head[:-1], body[1:])  # one object, without encoding the content again
    if len(data) > MAX_BYTES:
        raise BadInput(f"{file}: the tuner has outgrown the limit of {MAX_BYTES >> 20} MiB")
    try:
        write_atomically(path_of(file), data)
    except OSError as error:
        raise BadInput(f"{file}: cannot be written: {error.strerror}") from error


def read(file: File) -> dict[str, Any]:
    """The content that `write` was given."""
    try:
        with path_of(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{file}: cannot be read: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise BadInput(f"{file}: is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        content = json.loads(data)
        version, checksum = content.pop(KEY), content.pop("sha256", None)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise BadInput(f"{file}: is not a saved tuner") from None
    if version != FORMAT:
        raise BadInput(f"{file}: has format {version!r}, and this release reads format {FORMAT}")
    if checksum != _checksum(json.dumps(content).encode()):
        raise BadInput(f"{file}: has been damaged or edited since it was saved")
    return content


def packed(proposal: Proposal) -> dict[str, Any]:
    """A trial that has been asked for and not told, as JSON data."""
    return {
        "x": snapshot.capture(proposal.x),
        "exploration": proposal.exploration and asdict(proposal.exploration),
        "probe": snapshot.capture(proposal.probe),
    }


def unpacked(data: dict[str, Any]) -> Proposal:
    """The inverse of `packed`."""
    x, probe = (snapshot.restore(None, data[key]) for key in ("x", "probe"))
    return Proposal(x, data["exploration"] and Exploration(**data["exploration"]), probe)


def _checksum(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
