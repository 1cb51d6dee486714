"""Names as people type them."""

from __future__ import annotations

import difflib
from collections.abc import Collection

LISTED = 24  # most names that a message lists


def fold(name: str) -> str:
    """The same for names that differ only in letter case, or in `-` or a space for `_`."""
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def nearest(name: str, valid: Collection[str], likeness: float = 0.6) -> str | None:
    """The valid name most like `name`, if any is at least `likeness` (0 to 1) alike."""
    folded = {fold(candidate): candidate for candidate in valid}
    close = difflib.get_close_matches(fold(name), folded, 1, likeness)
    return folded[close[0]] if close else None


def listing(names: Collection[str]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(list(names)[:LISTED]) + more


def advice(name: str, valid: Collection[str]) -> str:
    """The end of a message about a wrong name."""
    close = nearest(name, valid)
    return (f"Did you mean {close}? " if close else "") + f"Valid: {listing(valid)}"
