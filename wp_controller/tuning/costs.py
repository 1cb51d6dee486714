"""From the costs that a caller tells to an Episode, and from that to a plain record."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Set
from typing import Any

from wp_controller.core.trial import WHOLE, Episode, scored
from wp_controller.errors import BadInput

Cost = float | Mapping[str, float | Mapping[str, float]]
MAPPINGS = (dict, Mapping)  # a dict is a Mapping too, but is recognised far sooner by its own type
NOT_REAL = (str, bytes, complex)  # float() would take some of these


def told_episode(
    cost: Cost, strain: Mapping[str, float] | None, groups: Set[str], sign: float
) -> Episode:
    """The episode of one number, a number per group or terms per group, each times `sign`."""
    shares = _numbers("strain", {} if strain is None else strain, 1.0)
    if not all(share >= 0 for share in shares.values()):
        raise BadInput(f"strain must be 0 or more, not {shares}")
    by_group = cost if isinstance(cost, MAPPINGS) else {WHOLE: cost}
    if not all(isinstance(group, str) for group in by_group):
        raise _not_named("cost", cost)
    if not by_group or not (WHOLE in by_group or groups <= by_group.keys()):
        raise BadInput(f"costs must cover the groups {sorted(groups)}, not {[*by_group]}")
    terms = {
        group: _numbers("cost", own if isinstance(own, MAPPINGS) else {"cost": own}, sign)
        for group, own in by_group.items()
    }
    return scored(terms, shares)


def outcome(episode: Episode, sign: float = 1.0) -> dict[str, Any]:
    """How a trial went, as JSON data, with its costs times `sign`."""
    cost = float(episode.cost)
    return {
        "ending": episode.ending,
        "cost": sign * cost if math.isfinite(cost) else None,
        "terms": {
            group: {name: sign * float(term) for name, term in named.items()}
            for group, named in episode.terms.items()
        },
        "strain": {group: float(share) for group, share in episode.strain.items()},
        "blamed": episode.blamed,
        "reason": episode.reason,
    }


def _numbers(what: str, given: Any, sign: float) -> dict[str, float]:
    """A dict of named numbers, as floats times `sign`."""
    if not isinstance(given, MAPPINGS):
        raise _not_named(what, given)
    numbers = {}
    for name, value in given.items():
        if not isinstance(name, str):
            raise _not_named(what, given)
        numbers[name] = sign * (value if type(value) is float else _number(what, value))
    return numbers


def _number(what: str, value: Any) -> float:
    try:
        if not isinstance(value, NOT_REAL):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadInput(f"{what}: must be a number, not {reprlib.repr(value)}")


def _not_named(what: str, given: Any) -> BadInput:
    return BadInput(f"{what}: must be a dict whose keys are names, not {reprlib.repr(given)}")
