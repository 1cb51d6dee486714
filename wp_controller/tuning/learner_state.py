"""A learner's snapshot, labelled with what it belongs to, so that it fits no other tuner."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from wp_controller.core import snapshot
from wp_controller.errors import BadInput
from wp_controller.learners.learner import Learner
from wp_controller.tuning.tuner_setup import TunerSetup

FORMER_DEFAULT = "weight_perturbation"  # of format 1, whose snapshots have no labels
MISFITS = {
    "method": "another method",
    "direction": "the other direction",
    "parameters": "other parameters: names, order, starts, bounds, groups and kinds must all match",
}


def capture(setup: TunerSetup, learner: Learner) -> dict[str, Any]:
    """The learner's state, as JSON data."""
    return {"version": learner.VERSION, **_labels(setup), "state": snapshot.capture(learner)}


def restored(setup: TunerSetup, data: Mapping[str, Any]) -> tuple[TunerSetup, Learner] | None:
    """A new learner in the state `data`. None if that is of another version of the method.

    A setup that names no method takes the snapshot's.
    """
    if not isinstance(data, Mapping) or not {"version", "state"} <= data.keys():
        raise BadInput("this is not a snapshot: it needs the keys `version` and `state`")
    if setup.method is None and setup.loop is None:
        method = data.get("method", FORMER_DEFAULT)
        setup = setup if method == setup.chosen_method else replace(setup, method=method)
    for key, own in _labels(setup).items():
        if data.get(key, "minimize" if key == "direction" else own) != own:
            raise BadInput(f"the snapshot is of {MISFITS[key]}")
    learner = setup.learner()
    if data["version"] != learner.VERSION:
        return None
    try:
        _fill(learner, data, setup.space.start.shape)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"the snapshot is damaged, or of another tuner: {error!r}") from error
    return setup, learner


def _labels(setup: TunerSetup) -> dict[str, str]:
    return {
        "method": setup.chosen_method,
        "direction": setup.direction,
        "parameters": setup.fingerprint,
    }


def _fill(learner: Learner, data: Mapping[str, Any], shape: tuple[int, ...]) -> None:
    """Restore `learner`, and see that it works on points of `shape`."""
    if missing := snapshot.capture(learner)["object"].keys() - data["state"]["object"].keys():
        raise KeyError(min(missing))
    points = [name for name, own in vars(learner).items() if getattr(own, "shape", 0) == shape]
    snapshot.restore(learner, data["state"])
    found = [learner.best(), deepcopy(learner).propose().x]
    if "parameters" not in data:  # numpy would broadcast the state of a single parameter
        found += [getattr(learner, name) for name in points]
    if not all(x.shape == shape and np.isfinite(x).all() for x in found):
        raise ValueError(f"it does not hold {shape[0]} finite values")
