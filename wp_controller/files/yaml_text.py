"""Values as YAML text that ROS 2 and PyYAML both read back with the same type."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import yaml

PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./]*")
NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"}


class Unquoted(str):
    """Text that was written without quotes, so that it may stand for a number or a boolean."""


def inline(value: Any) -> str:
    """A scalar, a list or a map, on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inline(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, float):
        if math.isinf(value):
            return ".inf" if value > 0 else "-.inf"
        return re.sub(r"^(-?\d)e", r"\1.0e", repr(float(value)))  # PyYAML takes 1e-05 for text
    if value is None:
        return "null"
    if not isinstance(value, str):
        return str(value).lower()
    if PLAIN.fullmatch(value) and value.lower() not in NOT_TEXT:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()


def nest(values: Mapping[str, Any], levels: int = 8) -> dict[str, Any]:
    """Dotted names as maps within maps. ROS misreads a map whose own key has a dot."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        head, _, rest = name.partition(".")
        if levels and head and rest and head not in values:
            tree.setdefault(head, {})[rest] = value
        else:
            tree[name] = value
    return {
        k: nest(item, levels - 1) if isinstance(item, dict) else item for k, item in tree.items()
    }


def block(tree: Mapping[str, Any], indent: int, step: int = 2, flow_from: int = 0) -> list[str]:
    """Lines of block style. A map of scalars takes one line from `flow_from` levels down."""
    lines = []
    for key, value in tree.items():
        start = f"{' ' * indent}{inline(key)}:"
        if isinstance(value, dict) and (flow_from > 0 or _holds_collections(value)):
            lines += [start, *block(value, indent + step, step, flow_from - 1)]
        else:
            lines.append(f"{start} {inline(value)}")
    return lines


def _holds_collections(tree: Mapping[str, Any]) -> bool:
    return any(isinstance(value, dict | list) for value in tree.values())
