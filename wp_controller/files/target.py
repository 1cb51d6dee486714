"""The name of a live value: `name` or `name[index]`, after `/node:` if it is another node's."""

from __future__ import annotations

import re

_PATTERN = re.compile(r"(?:(?P<node>/[^:]+):)?(?P<name>.*?)(?:\[(?P<index>[0-9]{1,9})\])?$", re.S)


def target(text: str) -> tuple[str | None, str, int | None]:
    """The node, the parameter's name and the index in such a name. Absent parts are None."""
    match = next(_PATTERN.finditer(text))
    return match["node"], match["name"], int(match["index"]) if match["index"] else None
