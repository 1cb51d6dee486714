"""What makes a plant safe. The tuner and its watchdog each hold a copy, and run the same code."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any


class StopAction(ABC):
    """One way to leave a plant safe, and to know that it is."""

    situation: Any = None  # what it needs to know of the run; the tuner keeps it up to date
    problem = "no answer came"  # why `carry_out` last failed

    @abstractmethod
    def connected(self) -> bool:
        """Whether it could reach the plant now."""

    @abstractmethod
    def carry_out(self, patience: float) -> bool:
        """Try for `patience` seconds. True once the plant has confirmed."""
