"""The parameters to tune as settings: `names`, then `NAME.start`, `NAME.lower` and so on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.schema.rule import Rule
from wp_controller.spelling import advice, fold

MAX_PARAMETERS = 20_000
FIELDS = {"start": float, "lower": float, "upper": float, "group": str | None, "kind": str | None}
REQUIRED = ("start", "lower", "upper")
ANY = Rule("")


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
        found[name][fold(field)] = ANY.read(where, FIELDS[fold(field)], value)
    return tuple(_parameter(section, name, values) for name, values in found.items())


def flatten(parameters: Sequence[Parameter]) -> dict[str, Any]:
    """The inverse of `read`."""
    flat: dict[str, Any] = {"names": [p.name for p in parameters]}
    for p in parameters:
        flat |= {f"{p.name}.{key}": float(getattr(p, key)) for key in REQUIRED}
        labels = {f"{p.name}.group": p.group, f"{p.name}.kind": p.kind}
        flat |= {key: label for key, label in labels.items() if label is not None}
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


def _parameter(section: str, name: str, values: Mapping[str, Any]) -> Parameter:
    if missing := [key for key in REQUIRED if key not in values]:
        where = f"{section}.{name}:" if values else f"{section}.names: {name}"
        raise BadInput(f"{where} needs {', '.join(missing)}")
    try:
        return Parameter(name, **values)
    except BadInput as error:  # it starts with the name
        raise BadInput(f"{section}.{error}") from None
