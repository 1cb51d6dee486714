"""The gain and phase margins that a user asks for."""

import math
from dataclasses import dataclass
from numbers import Real

from wp_controller.errors import BadInput


@dataclass(frozen=True)
class Margins:
    """The factor on the gains, and the lag in degrees, under each of which loops stay stable."""

    gain: float = 2.0
    phase: float = 0.0

    def __post_init__(self) -> None:
        if not (isinstance(self.gain, Real) and 1 <= self.gain < math.inf):
            raise BadInput(f"margin must be a factor of 1 or more, not {self.gain}")
        if not (isinstance(self.phase, Real) and 0 <= self.phase < 90):
            raise BadInput(f"phase_margin must be from 0 to below 90 degrees, not {self.phase}")
