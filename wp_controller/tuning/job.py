"""What a run is asked to do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Generic

from wp_controller import schema
from wp_controller.core.parameters import Parameter, Value
from wp_controller.policies import Policy
from wp_controller.schema.arguments import RosArguments
from wp_controller.tuning.journal import Record
from wp_controller.tuning.settings import S


@dataclass(frozen=True)
class Job(Generic[S]):
    """A run's settings, and what was found on the plant before its first trial."""

    settings: S
    arguments: RosArguments
    parameters: Sequence[Parameter]
    policy: Policy | None
    originals: dict[str, Value] | None = None  # of a live controller, once they have been read
    robot: Record = field(default_factory=dict)  # what tells this plant from another
    resumed: bool = False

    def header(self) -> Record:
        """The journal's first record."""
        return {
            "settings": schema.flatten(self.settings),
            "arguments": asdict(self.arguments),
            "parameters": [asdict(parameter) for parameter in self.parameters],
            "originals": self.originals,
            "robot": self.robot,
        }

    @property
    def old(self) -> dict[str, Value]:
        """The values that a result has to beat."""
        return {p.name: (self.originals or {}).get(p.name, p.start) for p in self.parameters}
