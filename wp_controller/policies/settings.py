"""The `policy` settings."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.schema import setting


@dataclass(frozen=True)
class PolicySettings:
    """The `policy` section: which controller is learned, what it reads, and its size."""

    kind: str = setting("pid", "`pid`, `linear`, `rbf`, `network`, or `your.module:Class`")
    output: str = setting(
        "gaussian",
        "The outputs are the commands, or score each of the `levels`",
        choices=("gaussian", "softmax"),
    )
    levels: tuple[float, ...] = setting((), "`softmax`: the commands to choose from", "N m")
    inputs: tuple[str, ...] = setting((), "The state entries to use. Default: all but `time`")
    angles: tuple[str, ...] = setting((), "The inputs that repeat every 2 pi")
    lower: tuple[float, ...] = setting(
        (), "`rbf`, `network`: low end of the usual range, for all inputs or each. Default: -1"
    )
    upper: tuple[float, ...] = setting((), "Its high end. Default: 1. An angle's is not used")
    centres: int | None = setting(None, "`rbf`: centres along each input. Default: 5", low=2)
    hidden: int | None = setting(None, "`network`: hidden units. Default: 8", low=1)
    weight_limit: float | None = setting(
        None, "Weights stay within plus or minus this. Default: 1, `network` 4", positive=True
    )
