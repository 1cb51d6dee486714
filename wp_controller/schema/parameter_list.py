"""The parameters to tune as settings: `names`, then `NAME.start`, `NAME.lower` and so on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.files.yaml_text import Unquoted
from wp_controller.schema.rule import TRUTH, Rule
from wp_controller.spelling import advice, fold

MAX_PARAMETERS = 20_000
FIELDS = ("start", "lower", "upper", "group", "kind", "integer", "choices")
BOOLEANS = TRUTH.keys() - {"0", "1"}
REQUIRED = ("start", "lower", "upper")
ANY = Rule("")


class LiveParameter(Parameter):
    """A node's parameter that has no `start` in the settings. The node is asked for it later."""


def read(section: str, given: Mapping[str, Any]) -> tuple[Parameter, ...]:
    """`given` has the keys below `section`. A name may hold dots, so the field is the last part."""
    names = _names(section, given)
    found: dict[str, dict[str, Any]] = {name: {} for name in names}
    counts = Counter(map(fold, names))
    folded = {fold(name): name for name in names if counts[fold(name)] == 1}
    for key, value in given.items():
        if fold(key) == "names":
            continue
        where = f"{section}.{key}"
        written, _, field = key.rpartition(".")
        name = written if written in found else folded.get(fold(written))
        if key in found and (name is None or fold(field) not in FIELDS):
            raise BadInput(f"{where}: write it as {{start: 1.0, lower: 0.1, upper: 10.0}}")
        if name is None:
            wrong = written or key
            raise BadInput(f"{section}.{wrong}: is not in {section}.names. {advice(wrong, names)}")
        if fold(field) not in FIELDS:
            raise BadInput(f"{where}: unknown setting. {advice(field, FIELDS)}")
        if fold(field) in found[name]:
            raise BadInput(f"{where}: is set twice")
        found[name][fold(field)] = value
    return tuple(
        _parameter(section, name, _typed(f"{section}.{name}", values))
        for name, values in found.items()
    )


def flatten(parameters: Sequence[Parameter]) -> dict[str, Any]:
    """The inverse of `read`."""
    flat: dict[str, Any] = {"names": [p.name for p in parameters]}
    for p in parameters:
        own: dict[str, Any]
        if p.choices:
            own = {"start": p.start, "choices": list(p.choices)}
        else:
            own = {key: p.value(getattr(p, key)) for key in REQUIRED}
        own |= {"group": p.group, "kind": p.kind, "integer": p.integer or None}
        own |= {"start": None} if isinstance(p, LiveParameter) else {}
        flat |= {f"{p.name}.{key}": value for key, value in own.items() if value is not None}
    return flat


def _names(section: str, given: Mapping[str, Any]) -> tuple[str, ...]:
    where = f"{section}.names"
    listed = [value for key, value in given.items() if fold(key) == "names"]
    if not listed:
        raise BadInput(f"{where}: is missing. List the parameters to tune, as in names: [kp, kd]")
    names = ANY.read(where, tuple[str, ...], listed[-1])
    if len(names) > MAX_PARAMETERS:
        raise BadInput(f"{where}: has more than the limit of {MAX_PARAMETERS:,} parameters")
    if "" in names:
        raise BadInput(f"{where}: a name is empty")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"{where}: {repeated[0]} is listed twice")
    return names


def _typed(where: str, written: Mapping[str, Any]) -> dict[str, Any]:
    """One parameter's fields, which may still be text, as the arguments of Parameter."""
    values, start = dict(written), written.get("start")
    hints: dict[str, Any] = dict.fromkeys(REQUIRED, float)
    hints |= {"group": str | None, "kind": str | None, "integer": bool}
    if written.keys().isdisjoint({"lower", "upper", "choices"}) and fold(str(start)) in BOOLEANS:
        values["choices"] = [False, True]
    if "choices" in values:
        values["choices"] = choices = _choices(f"{where}.choices", values["choices"])
        hints["start"] = type(choices[0]) if isinstance(choices[0], bool | str) else float
    return {
        key: ANY.read(f"{where}.{key}", hints[key], value) if key in hints else value
        for key, value in values.items()
    }


def _choices(where: str, written: Any) -> tuple[Any, ...]:
    """Unquoted words are all booleans, all integers or all floats, or else they are all text."""
    if not isinstance(written, list | tuple) or not written or None in written:
        raise BadInput(f"{where}: takes a list of values, as in [fast, exact] or [1, 2, 4]")
    if not any(isinstance(word, Unquoted) for word in written):
        return tuple(written)
    if all(isinstance(word, Unquoted) for word in written):
        if all(fold(word) in BOOLEANS for word in written):
            return ANY.read(where, tuple[bool, ...], written)
        if all(re.fullmatch(r"[-+]?[0-9]+", word) for word in written):
            return ANY.read(where, tuple[int, ...], written)
        with suppress(BadInput):
            return ANY.read(where, tuple[float, ...], written)
    return ANY.read(where, tuple[str, ...], written)


def _parameter(section: str, name: str, values: Mapping[str, Any]) -> Parameter:
    kind = LiveParameter if ":" in name and "start" not in values else Parameter
    if kind is LiveParameter:
        if values.keys().isdisjoint({"lower", "upper", "choices"}):
            values = {**values, "choices": (False, True)}
        values = {**values, "start": values.get("choices", [values.get("lower")])[0]}
    required = ("start",) if "choices" in values else REQUIRED
    if missing := [key for key in required if key not in values]:
        where = f"{section}.{name}:" if values else f"{section}.names: {name}"
        raise BadInput(f"{where} needs {', '.join(missing)}")
    try:
        return kind(name, **values)
    except BadInput as error:  # it starts with the name
        raise BadInput(f"{section}.{error}") from None
