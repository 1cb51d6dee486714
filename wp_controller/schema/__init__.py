"""How a setting is declared: once, with its meaning, unit and range. The rest derives from that."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.files import yaml_text
from wp_controller.schema import parameter_list
from wp_controller.schema.rule import Rule
from wp_controller.spelling import fold, listing, nearest

T = TypeVar("T")


def setting(default: Any, meaning: str, unit: str = "", **limits: Any) -> Any:
    """A field of a frozen settings dataclass. `limits` are the other fields of Rule."""
    limits.setdefault("infinite", default in (math.inf, -math.inf))
    metadata = {"rule": Rule(meaning, unit, **limits)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Declaration:
    """One setting: its type, its default, and the rule for its values."""

    hint: Any
    default: Any
    rule: Rule

    @property
    def lists_parameters(self) -> bool:
        """Whether it holds the parameters to tune."""
        return self.hint == tuple[Parameter, ...]

    @property
    def is_open(self) -> bool:
        """Whether it holds keys that the user names."""
        return self.lists_parameters or get_origin(self.hint) is dict


@cache
def declarations(cls: type) -> dict[str, Declaration]:
    """Every setting of `cls` and of its sections, by dotted name."""
    found: dict[str, Declaration] = {}
    hints = get_type_hints(cls)
    for each in fields(cls):
        hint = hints[each.name]
        if isinstance(hint, type) and is_dataclass(hint):
            found |= {f"{each.name}.{name}": inner for name, inner in declarations(hint).items()}
        else:
            default = {} if each.default is MISSING else each.default
            found[each.name] = Declaration(hint, default, each.metadata["rule"])
    return found


def rules(cls: type) -> dict[str, Rule]:
    """The rule of every setting of `cls`, by dotted name."""
    return {name: declared.rule for name, declared in declarations(cls).items()}


def owner(cls: type, key: str) -> tuple[str, str] | None:
    """The setting that `key` belongs to, in any letter case, and the rest of the key."""
    known, parts = declarations(cls), key.split(".")
    for count in range(1, len(parts) + 1):
        name = fold(".".join(parts[:count]))
        if name in known:
            return name, ".".join(parts[count:])
    return None


def build(cls: type[T], values: Mapping[str, Any]) -> T:
    """Validated settings from dotted keys. Each error starts with the key at fault."""
    kind: type = cls
    known = declarations(kind)
    given: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        name, rest = owner(cls, key) or ("", "")
        if not name:
            _refuse_unknown(cls, key, value)
        elif bool(rest) == known[name].is_open:
            given.setdefault(name, {})[rest] = value
        elif rest:
            raise BadInput(f"{key}: {name} takes a value or a list, and has no keys of its own")
        elif value not in (None, []):
            raise BadInput(f"{key}: takes keys, not a value. {known[name].rule.meaning}")
    return _assemble(cls(), {name: _read(name, known[name], got) for name, got in given.items()})


def flatten(settings: Any) -> dict[str, Any]:
    """The inverse of `build`, as JSON data."""
    flat: dict[str, Any] = {}
    kind: type = type(settings)
    for name, declared in declarations(kind).items():
        value = settings
        for part in name.split("."):
            value = getattr(value, part)
        if declared.lists_parameters:
            value = parameter_list.flatten(value)
        if declared.is_open:
            flat |= {f"{name}.{key}": _listed(item) for key, item in value.items()}
        else:
            flat[name] = _listed(value)
    return flat


def dump(settings: Any, node: str) -> str:
    """The settings as a ROS 2 parameter file. It omits unset ones: ROS has no type for them."""
    kind: type = type(settings)
    filled = {name for name, declared in declarations(kind).items() if declared.default}
    flat = {k: v for k, v in flatten(settings).items() if v not in (None, []) or k in filled}
    tree = {node: {"ros__parameters": yaml_text.nest(flat)}}
    return "\n".join(yaml_text.block(tree, 0, flow_from=3)) + "\n"


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def _read(name: str, declared: Declaration, given: Mapping[str, Any]) -> Any:
    if declared.lists_parameters:
        return parameter_list.read(name, given)
    if declared.is_open:
        hint = get_args(declared.hint)[1]
        return {key: declared.rule.read(f"{name}.{key}", hint, got) for key, got in given.items()}
    return declared.rule.read(name, declared.hint, given[""])


def _assemble(defaults: Any, values: Mapping[str, Any]) -> Any:
    own: dict[str, Any] = {}
    sections: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        head, _, rest = name.partition(".")
        if rest:
            sections.setdefault(head, {})[rest] = value
        else:
            own[name] = value
    own |= {head: _assemble(getattr(defaults, head), inner) for head, inner in sections.items()}
    return replace(defaults, **own)


def _refuse_unknown(cls: type, key: str, value: Any) -> None:
    """Raise, unless `key` is a section with nothing in it."""
    known = declarations(cls)
    if inside := [name for name in known if name.startswith(f"{fold(key)}.")]:
        if value is None:
            return
        raise BadInput(f"{key}: takes keys, not a value. Valid: {listing(inside)}")
    section = fold(key.partition(".")[0])
    valid = [name for name in known if name.startswith(f"{section}.")]
    valid = valid or list(dict.fromkeys(name.partition(".")[0] for name in known))
    close = suggestion(cls, key)
    guess = f"Did you mean {close}? " if close else ""
    raise BadInput(f"{key}: unknown setting. {guess}Valid: {listing(valid)}")


def suggestion(cls: type, key: str, likeness: float = 0.6) -> str | None:
    """The setting that an unknown key was probably meant to be: misspelt, or misplaced."""
    known, parts = declarations(cls), key.split(".")
    for name in (name for name, declared in known.items() if declared.is_open):
        if nearest(".".join(parts[: name.count(".") + 1]), [name], 0.85):
            return name
    misplaced = [name for name in known if name.rpartition(".")[2] == fold(parts[-1])]
    misspelt = nearest(key, known, 0.85)
    return misspelt or (misplaced[0] if misplaced else nearest(key, known, likeness))
