"""What a run that learned a correction leaves in its folder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wp_controller.errors import BadInput, Stopped
from wp_controller.learners.correction import Correction
from wp_controller.rigs.trajectory_controller.survey import Survey
from wp_controller.schema.arguments import is_demo
from wp_controller.spelling import listing
from wp_controller.tuning.result import read_result


@dataclass(frozen=True)
class LearnedRun:
    """A finished run whose correction passed validation."""

    folder: Path
    result: Mapping[str, Any]
    correction: Correction

    @classmethod
    def load(cls, folder: Path) -> LearnedRun:
        """Raises BadInput unless the folder holds such a run."""
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a run's folder")
        result = read_result(folder)
        if not result["improved"]:
            raise BadInput(f"{folder}: this run found no improvement, so it has nothing to use")
        if not isinstance(name := result.get("correction"), str):
            raise BadInput(f"{folder}: this run has no correction. For gains, use `apply`")
        return cls(folder, result, Correction.load(folder / name))

    @property
    def simulated(self) -> bool:
        """Whether the run was a demo, whose correction suits no real arm."""
        return bool(self.result.get("simulated")) or is_demo(self.result.get("controller") or "")

    def mismatches(self, survey: Survey, robot: Mapping[str, Any]) -> Iterator[str]:
        """How a live arm differs from the run's `robot`. Raises Stopped if it cannot be served."""
        controller = survey.controller
        if absent := [joint for joint in self.correction.joints if joint not in survey.joints]:
            raise Stopped(f"{controller} does not have the run's joints {listing(absent)}")
        if survey.parameters.get("interpolation_method") == "none":
            raise Stopped(f"{controller} does not interpolate. Set interpolation_method to splines")
        joints = self.result.get("joints") or self.correction.joints
        if sorted(joints) != sorted(survey.joints):
            yield f"the controller has {listing(survey.joints)}, and the run had {listing(joints)}"
        yield from survey.differences({"interface": "position", **robot})
        if self.simulated:
            yield "the run was simulated"
