"""What one setting may be, and how a value as it was written becomes that."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin

from wp_controller.errors import BadInput
from wp_controller.spelling import advice, fold

TRUTH = dict.fromkeys(("true", "yes", "on", "y", "1"), True)
TRUTH |= dict.fromkeys(("false", "no", "off", "n", "0"), False)


@dataclass(frozen=True)
class Rule:
    """A setting's description and unit, and the values that it may have."""

    meaning: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    positive: bool = False  # 0 is not allowed either
    choices: tuple[str, ...] = ()
    infinite: bool = False  # .inf and -.inf are allowed

    def allowed(self) -> str:
        """The choices or the range, in words. Empty if anything goes."""
        if self.choices:
            return ", ".join(self.choices)
        low, high = f"{self.low:.12g}", f"{self.high:.12g}"
        if self.positive and self.low <= 0:
            return "above 0" + (f", at most {high}" if self.high < math.inf else "")
        if self.low > -math.inf:
            return f"{low} to {high}" if self.high < math.inf else f"{low} or more"
        return f"at most {high}" if self.high < math.inf else ""

    def read(self, name: str, hint: Any, value: Any) -> Any:
        """`value`, which may still be text, as the type `hint`. Errors start with `name`."""
        try:
            return self._read(hint, value)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None

    def _read(self, hint: Any, value: Any) -> Any:
        if get_origin(hint) in (Union, UnionType):
            return None if value is None else self._read(get_args(hint)[0], value)
        if value is None:
            raise BadInput("a value is missing")
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        if get_origin(hint) is tuple:
            items = value if several else [value]
            return tuple(self._read(get_args(hint)[0], item) for item in items)
        if several or isinstance(value, Mapping):
            raise BadInput(f"takes one value, not {reprlib.repr(value)}")
        if hint is bool:
            return _truth(value)
        return self._word(value) if hint is str else self._number(hint, value)

    def _word(self, value: Any) -> str:
        if isinstance(value, bool):
            raise BadInput(f"takes text, but ROS read it as {value}. Put it in quotes")
        if not self.choices:
            return str(value)
        for choice in self.choices:
            if fold(choice) == fold(str(value)):
                return choice
        raise BadInput(f"{reprlib.repr(value)} is unknown. {advice(str(value), self.choices)}")

    def _number(self, hint: type, value: Any) -> float:
        number = _parse(str(value))
        if math.isnan(number) or (math.isinf(number) and (hint is int or not self.infinite)):
            raise BadInput(f"must be a finite number, not {value}")
        if hint is int and (number != int(number) or abs(number) >= 2**63):
            raise BadInput(f"must be a whole number of at most 63 bits, not {value}")
        if not self.low <= number <= self.high or (self.positive and number <= 0):
            raise BadInput(f"must be {self.allowed()}, not {value}")
        return hint(number)


def _truth(value: Any) -> bool:
    if fold(str(value)) not in TRUTH:
        raise BadInput(f"must be true or false, not {reprlib.repr(value)}")
    return TRUTH[fold(str(value))]


def _parse(text: str) -> float:
    """A number as YAML or ROS spell it. Whole numbers stay exact."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?0+[1-7][0-7]+", text):
        raise BadInput(f"ROS reads {text} as an octal number. Drop the leading zero")
    if re.fullmatch(r"[-+]?[0-9]{1,30}", text):
        return int(text)
    try:
        return float(re.sub(r"(?i)\.(?=inf|nan)", "", text))
    except ValueError:
        raise BadInput(
            f"must be a number such as 1500, 0.25 or 1e-3, not {reprlib.repr(text)}"
        ) from None
