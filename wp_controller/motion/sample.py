"""One reading of the joints."""

from __future__ import annotations

from typing import NamedTuple

from wp_controller.core.arrays import Array


class Sample(NamedTuple):
    time: float  # s, on the plant's clock
    position: Array  # rad
    velocity: Array  # rad/s
    effort: Array | None  # N m, if the plant reports it
