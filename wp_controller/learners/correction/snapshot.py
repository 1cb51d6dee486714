"""What a correction has learned, and its form as JSON data."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.learners.correction.constants import CONSTANTS
from wp_controller.learners.correction.inverse_model import InverseModel
from wp_controller.learners.correction.repeated_path import Outline, RepeatedPath
from wp_controller.learners.correction.samples import TrainingSet

FORMAT = "wp_controller.Correction"
VERSION = 1
LARGEST_FILE = 32 * 2**20  # bytes; a full memory for the most joints is 22 MB


@dataclass(frozen=True)
class Learned:
    """All that the trials have left. Paths are listed from the most recently run."""

    trials: int
    samples: TrainingSet
    model: InverseModel
    seen: tuple[Outline, ...] = ()  # paths without an offset of their own
    repeated: tuple[RepeatedPath, ...] = ()


def encode(settings: dict[str, Any], learned: Learned) -> dict[str, Any]:
    """A snapshot of the constructor's arguments, which are JSON data, and of what was learned."""
    body = {"format": FORMAT, "version": VERSION, "settings": settings, "learned": _encode(learned)}
    return {**body, "checksum": _checksum(body)}


def verify(snapshot: Any) -> None:
    """Refuse all but an unchanged snapshot of this version."""
    if not isinstance(snapshot, dict) or snapshot.get("format") != FORMAT:
        raise BadInput("not a saved correction")
    if (version := snapshot.get("version")) != VERSION:
        raise BadInput(
            f"the correction has format version {version!r}; this release reads {VERSION}"
        )
    try:
        checksum = _checksum({key: value for key, value in snapshot.items() if key != "checksum"})
    except (TypeError, ValueError, RecursionError):
        raise BadInput("the correction is damaged: it is not JSON data") from None
    if snapshot.get("checksum") != checksum:
        raise BadInput("the correction is damaged: its checksum does not match")


def decode(data: dict[str, Any], joints: int) -> Learned:
    """The `learned` part of a snapshot. A bad one raises LookupError, TypeError or ValueError."""
    empty, stored = TrainingSet.empty(joints), data["samples"]
    age = _array(stored["age"], (None,), CONSTANTS.samples)
    samples = TrainingSet(
        _array(stored["state"], (len(empty.state), joints, len(age))),
        _array(stored["offset"], (joints, len(age))),
        age,
        _array(stored["misfit"], empty.misfit.shape),
    )
    blank, stored = InverseModel.empty(joints), data["model"]
    arrays = {
        name: _array(stored[name], getattr(blank, name).shape)
        for name in ("own", "rigid", "low", "high", "peaks")
    }
    model = InverseModel(_number(stored["dead_time"], 0, CONSTANTS.longest_delay), **arrays)
    seen = tuple(_outline(outline, joints) for outline in data["seen"])
    repeated = tuple(_repeated_path(path, joints) for path in data["repeated"])
    return Learned(int(_number(data["trials"])), samples, model, seen, repeated)


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if isinstance(value, np.ndarray):
        kind = f"<f{value.itemsize}"
        data = base64.b64encode(value.astype(kind).tobytes()).decode()
        return {"type": kind, "shape": list(value.shape), "base64": data}
    return value


def _checksum(body: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())


def _outline(data: dict[str, Any], joints: int) -> Outline:
    duration = _number(data["duration"], least=1e-9)
    return Outline(duration, _array(data["knots"], (joints, None), CONSTANTS.knots))


def _repeated_path(data: dict[str, Any], joints: int) -> RepeatedPath:
    outline = _outline(data["outline"], joints)
    knots = _array(data["knots"], outline.knots.shape)
    averaged, runs = int(_number(data["averaged"])), int(_number(data["runs"]))
    return RepeatedPath(outline, knots, _number(data["error"]), averaged, runs)


def _number(value: Any, least: float = 0, most: float = 1e15) -> float:
    if not least <= value <= most:
        raise ValueError(f"{value} is out of range")
    return float(value)


def _array(data: dict[str, Any], shape: tuple[int | None, ...], most: int = 0) -> Array:
    """An array of this shape, in which None stands for any length up to `most`."""
    kind = {"<f4": "<f4", "<f8": "<f8"}[data["type"]]
    values = np.frombuffer(base64.b64decode(data["base64"], validate=True), kind)
    array = values.reshape(data["shape"]).copy()
    for length, wanted in zip(array.shape, shape, strict=True):
        if length > most if wanted is None else length != wanted:
            raise ValueError(f"an array has the wrong shape, {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array
