"""From the costs that a caller tells to an Episode, and from that to a plain record."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

from wp_controller.core.trial import WHOLE, Episode, Terms, scored
from wp_controller.errors import BadInput

Cost = float | Mapping[str, float | Mapping[str, float]]


def told_episode(
    cost: Cost, strain: Mapping[str, float] | None, groups: Set[str], sign: float
) -> Episode:
    """The episode of one number, a number per group or terms per group, each times `sign`."""
    shares = _numbers("strain", {} if strain is None else strain)
    if not all(share >= 0 for share in shares.values()):
        raise BadInput(f"strain must be 0 or more, not {shares}")
    by_group = _named("cost", cost) if isinstance(cost, Mapping) else {WHOLE: cost}
    if not by_group or (WHOLE not in by_group and groups - by_group.keys()):
        raise BadInput(f"costs must cover the groups {sorted(groups)}, not {[*by_group]}")
    terms = {
        group: _numbers("cost", own if isinstance(own, Mapping) else {"cost": own})
        for group, own in by_group.items()
    }
    return scored(_times(sign, terms), shares)


def outcome(episode: Episode, sign: float = 1.0) -> dict[str, Any]:
    """How a trial went, as JSON data, with its costs times `sign`."""
    return {
        "ending": episode.ending,
        "cost": sign * float(episode.cost) if math.isfinite(episode.cost) else None,
        "terms": _times(sign, episode.terms),
        "strain": {group: float(share) for group, share in episode.strain.items()},
        "blamed": episode.blamed,
        "reason": episode.reason,
    }


def _times(sign: float, terms: Terms) -> Terms:
    return {
        group: {name: sign * float(cost) for name, cost in named.items()}
        for group, named in terms.items()
    }


def _named(what: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise BadInput(f"{what}: must be a dict whose keys are names, not {reprlib.repr(given)}")
    return given


def _numbers(what: str, given: Any) -> dict[str, float]:
    return {name: _number(what, value) for name, value in _named(what, given).items()}


def _number(what: str, value: Any) -> float:
    if not isinstance(value, str | bytes | complex):
        with suppress(TypeError, ValueError, OverflowError):
            return float(value)
    raise BadInput(f"{what}: must be a number, not {reprlib.repr(value)}")
