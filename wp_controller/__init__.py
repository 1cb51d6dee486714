"""Tune a robot's controller by trial, with no model. Importing this needs no ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wp_controller.core.parameters import Parameter
    from wp_controller.core.recording import Recording
    from wp_controller.core.trial import Trial
    from wp_controller.learners.correction import Correction
    from wp_controller.learners.frequency_response.loop import PidLoop
    from wp_controller.learners.frequency_response.mass_matrices import MassMatrices
    from wp_controller.learners.frequency_response.measure import design_probe, measure
    from wp_controller.learners.frequency_response.measurement import Measurement
    from wp_controller.learners.frequency_response.probe import probe_knots
    from wp_controller.report import save_report
    from wp_controller.rigs.learned import load_policy
    from wp_controller.tuning.tuner import Tuner

__all__ = [
    "Correction",
    "MassMatrices",
    "Measurement",
    "Parameter",
    "PidLoop",
    "Recording",
    "Trial",
    "Tuner",
    "design_probe",
    "load_policy",
    "measure",
    "probe_knots",
    "save_report",
]

# The module of each name. It is imported on first use, because every process runs this file.
_MODULES = {
    "Correction": "learners.correction",
    "MassMatrices": "learners.frequency_response.mass_matrices",
    "Measurement": "learners.frequency_response.measurement",
    "Parameter": "core.parameters",
    "PidLoop": "learners.frequency_response.loop",
    "Recording": "core.recording",
    "Trial": "core.trial",
    "Tuner": "tuning.tuner",
    "design_probe": "learners.frequency_response.measure",
    "load_policy": "rigs.learned",
    "measure": "learners.frequency_response.measure",
    "probe_knots": "learners.frequency_response.probe",
    "save_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
