"""The `learning` settings. None leaves the choice to the method."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.schema import setting


@dataclass(frozen=True)
class LearningSettings:
    sigma: float | None = setting(
        None, "Size of the noise, in coordinates or in the unit of the commands", positive=True
    )
    noise: str | None = setting(
        None, "Distribution of the noise on the weights", choices=("gaussian", "uniform", "sign")
    )
    sigma_rate: float | None = setting(
        None,
        "Learn each weight's sigma too, changing its log by about this an update",
        low=0,
        high=1,
    )
    baseline: str | None = setting(
        None,
        "What a cost is compared with",
        choices=(
            "none",
            "second_trial",
            "moving_average",
            "importance_sampled",
            "optimal",
            "critic",
        ),
    )
    baseline_rate: float | None = setting(
        None, "Share of the newest trial in what a baseline remembers", positive=True, high=1
    )
    credit: str | None = setting(
        None, "The cost that an action is judged by", choices=("whole", "to_go", "critic")
    )
    discount: float | None = setting(
        None, "Weight of a cost that comes one step later", low=0, high=1
    )
    batch: int | None = setting(None, "Gradient estimates averaged in one update", low=1)
    step: str | None = setting(
        None, "From gradient to update", choices=("plain", "adagrad", "adam", "self_scaled")
    )
    learning_rate: float | None = setting(None, "The step's learning rate", positive=True)
    max_step: float | None = setting(
        None, "Largest change of any coordinate in one update", positive=True
    )
    clip: float | None = setting(
        None, "Clip a cost this many times further out than recent ones; 0 never does", low=0
    )
