"""Tells the parameters that live on a node, `/node:name`, from those with plain names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from wp_controller.files.target import target


def nodes_of(names: Iterable[str]) -> list[str]:
    """The nodes that `names` belong to, sorted."""
    return sorted({node for name in names if (node := target(name)[0])})


def on_nodes(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that belong to a node."""
    return {name: value for name, value in values.items() if target(name)[0]}
