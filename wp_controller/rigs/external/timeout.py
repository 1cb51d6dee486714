"""How long to wait for a cost, when the settings do not say."""

from __future__ import annotations

from dataclasses import dataclass

FIRST_TIMEOUT = 600.0  # s
ENOUGH = 3  # completed trials, after which their length is taken as known
SLACK = 3.0  # s that are added to every wait
FACTOR = 10  # times the longest trial


@dataclass
class AdaptiveTimeout:
    """Follows the longest trial so far, and doubles with each trial in a row that had no answer.

    A trial that trips or fails may end at once, so it can lengthen the wait but never shorten it.
    """

    longest: float = 0.0  # s
    completed: int = 0
    silent: int = 0  # trials in a row

    @property
    def seconds(self) -> float:
        """How long to wait for the next cost."""
        usual = (SLACK + FACTOR * self.longest) * 2**self.silent
        return usual if self.completed >= ENOUGH else max(usual, FIRST_TIMEOUT)

    def answered(self, seconds: float, completed: bool) -> None:
        """A cost came in time, `seconds` after its trial was sent."""
        self.longest = max(self.longest, seconds)
        self.completed += completed
        self.silent = 0

    def missed(self) -> None:
        """The wait for a cost has run out."""
        self.silent += 1

    def answered_late(self, seconds: float) -> None:
        """A cost came after its wait had run out, `seconds` after its trial was sent."""
        self.longest = max(self.longest, seconds)
