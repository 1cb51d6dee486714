"""Reading result.json, the outcome of a run."""

from __future__ import annotations

import json
import reprlib
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.files.target import target
from wp_controller.files.yaml_file import read_bytes

FORMAT = 1
NAME = "result.json"
CORRECTION_FILE = "correction.json"
TYPE_NAMES = {float: "double", int: "integer", bool: "boolean", str: "string"}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_count(value: Any) -> bool:
    return _is_number(value) and value == int(value) >= 0


def _is_map(value: Any) -> bool:
    return isinstance(value, dict)


def _is_types(value: Any) -> bool:
    return _is_map(value) and all(name in TYPE_NAMES.values() for name in value.values())


def _is_list_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(accepts, value))


FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "improved": ("true or false", lambda v: isinstance(v, bool)),
    "values": ("a number for each name", _is_map),
    "types": ("double, integer, boolean or string for each name", _is_types),
    "controller": ("a node's name", lambda v: v is None or isinstance(v, str)),
    "start": ("a finite number for each name", _is_map),
    "earlier": ("a list, each item with a value for each name", _is_list_of(_is_map)),
    "joints": ("a list of names", _is_list_of(lambda v: isinstance(v, str))),
    "interface": (
        "effort, velocity or position",
        lambda v: v in (None, "effort", "velocity", "position"),
    ),
    "simulated": ("true or false", lambda v: isinstance(v, bool)),
    "trials": ("a count", _is_count),
    "tripped": ("a count", _is_count),
    "cost_before": ("a number or null", lambda v: v is None or type(v) in (int, float)),
    "cost_after": ("a number or null", lambda v: v is None or type(v) in (int, float)),
}
REQUIRED = ("improved", "values")


def read_result(path: Path) -> dict[str, Any]:
    """The result in a file or a run folder. Its `values` are floats, unless `types` differs."""
    if path.is_dir():
        if not (path / NAME).exists():
            raise BadInput(f"{path}: has no {NAME}. Only a run that has ended writes one")
        path /= NAME
    data = read_bytes(path)
    try:
        return _validated(json.loads(data, object_pairs_hook=_without_repeats))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: not valid JSON: {error}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}") from None


def known_types(start: Mapping[str, Any], live: Collection[str]) -> dict[str, str]:
    """A result's `types`: of all values that are no doubles, and of those read from other nodes."""
    return {
        name: TYPE_NAMES[type(value)]
        for name, value in start.items()
        if type(value) in (int, bool, str) or (name in live and target(name)[0])
    }


def refuse_a_correction(result: dict[str, Any]) -> None:
    """For the commands that hand over values."""
    if "correction" in result:
        raise BadInput("this run learned a correction, and no gains. Use `serve` or `correct`")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise BadInput(f"{repeated[0]} is given twice")
    return dict(pairs)


def _validated(result: Any) -> dict[str, Any]:
    if not isinstance(result, dict):
        raise BadInput("is not the result of a run")
    version = result.get("format", 1)
    if not _is_count(version) or not 1 <= version <= FORMAT:
        raise BadInput(
            f"has format {reprlib.repr(version)}, and this wp_controller reads up to {FORMAT}. "
            "Use the version that wrote it"
        )
    for key, (wanted, accepts) in FIELDS.items():
        if key in REQUIRED and key not in result:
            raise BadInput(f"is not the result of a run: `{key}` is missing")
        if key in result and not accepts(result[key]):
            raise BadInput(f"{key} must be {wanted}, not {reprlib.repr(result[key])}")
    types = result.get("types", {})
    for name in result["values"]:
        if not name.isprintable() or name != name.strip() or not name:
            raise BadInput(f"{name!r} is not the name of a parameter")
    if not all(_fits(value, types.get(n)) for n, value in result.get("start", {}).items()):
        raise BadInput(f"start must be {FIELDS['start'][0]}, not {reprlib.repr(result['start'])}")
    values = {name: _typed(name, v, types.get(name)) for name, v in result["values"].items()}
    return result | {"values": values}


def _fits(value: Any, type_name: str | None) -> bool:
    if type_name in (None, "double"):
        return _is_number(value)
    return TYPE_NAMES.get(type(value)) == type_name


def _typed(name: str, value: Any, type_name: str | None) -> Any:
    is_double = type_name in (None, "double")
    if not _fits(value, type_name):
        wanted = "a finite number" if is_double else f"of the type {type_name}"
        raise BadInput(f"{name} must be {wanted}, not {reprlib.repr(value)}")
    return float(value) if is_double else value
