"""What runs a trial."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext

from wp_controller.trial import Episode, Trial


class Rig(ABC):
    gains: Collection[str] = ()  # the parameters that have to keep the margin from instability

    def engaged(self) -> AbstractContextManager[None]:
        """Take the plant over. On every way out, leave it safe."""
        return nullcontext()

    @abstractmethod
    def run(self, trial: Trial, validating: bool = False) -> Episode:
        """Run one trial to its end, and leave the plant ready for the next. May raise Stopped."""

    def finish(self, values: dict[str, float]) -> None:  # noqa: B027
        """The run has ended normally, and `values` are its result."""
