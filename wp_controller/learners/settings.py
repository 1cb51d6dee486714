"""The `learning` settings. None leaves the choice to the method."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.schema import setting

BASELINES = ("none", "second_trial", "moving_average", "importance_sampled", "optimal", "critic")


@dataclass(frozen=True)
class LearningSettings:
    """The `learning` section. Each method takes some of these, and refuses the others."""

    sigma: float | None = setting(
        None, "Size of the noise, in coordinates or in the unit of the commands", positive=True
    )
    noise: str | None = setting(
        None, "Distribution of the noise on the weights", choices=("gaussian", "uniform", "sign")
    )
    sigma_rate: float | None = setting(
        None, "Learn sigma too: the typical change of its log in one update", low=0, high=1
    )
    baseline: str | None = setting(None, "What a cost is compared with", choices=BASELINES)
    baseline_rate: float | None = setting(
        None, "Share of the newest trial in what a baseline remembers", low=0.001, high=1
    )
    baseline_start: float | None = setting(
        None, "First value of the moving average. Default: the first cost"
    )
    credit: str | None = setting(
        None, "The cost that a command is judged by", choices=("whole", "to_go", "critic")
    )
    discount: float | None = setting(
        None, "Weight of a cost that comes one step later", positive=True, high=1
    )
    trace_decay: float | None = setting(
        None, "Share of the eligibility trace that outlasts a step", low=0, high=1
    )
    batch: int | None = setting(None, "Gradient estimates averaged in one update", low=1)
    step: str | None = setting(
        None, "From gradient to update", choices=("plain", "adagrad", "adam", "self_scaled")
    )
    learning_rate: float | None = setting(
        None, "The step's rate. Given without `step`, it chooses `plain`", positive=True
    )
    max_step: float | None = setting(
        None, "Largest change of any coordinate in one update", positive=True
    )
    clip: float | None = setting(
        None, "Clip a cost that is this many spreads from recent ones; 0 clips none", low=0
    )
