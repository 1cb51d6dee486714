"""The `learning` settings that were given, as a method picks them up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.learners.settings import LearningSettings


@dataclass(frozen=True)
class _Section:
    """Gives each setting its dotted name, so that errors name it as a settings file does."""

    learning: LearningSettings = LearningSettings()  # noqa: RUF009


class Options:
    """Validates the settings, and knows which of them no part of the method has taken."""

    def __init__(self, method: str, given: Mapping[str, Any]) -> None:
        dotted = {f"learning.{key}": value for key, value in given.items() if value is not None}
        settings = vars(schema.build(_Section, dotted).learning)
        self.method = method
        self.given = {key: value for key, value in settings.items() if value is not None}
        self._taken: set[str] = set()

    def take(self, key: str, default: Any) -> Any:
        """The setting `key`, or `default` if it was not given."""
        self._taken.add(key)
        return self.given.get(key, default)

    def choose(self, key: str, valid: Sequence[str], reasons: Mapping[str, str]) -> str:
        """One of `valid`, by default the first. `reasons` say why the other choices are not."""
        if (choice := self.take(key, valid[0])) not in valid:
            raise BadInput(
                f"learning.{key}: {self.method} cannot use {choice}: {reasons[choice]}."
                f" Valid: {', '.join(valid)}"
            )
        return str(choice)

    def refuse_the_rest(self) -> None:
        """Raise BadInput if a setting was given that the method has not taken."""
        for key in sorted(self.given.keys() - self._taken):
            uses = ", ".join(sorted(self._taken)) or "no `learning` settings"
            raise BadInput(
                f"learning.{key}: it would have no effect; as set up, {self.method} uses {uses}"
            )
