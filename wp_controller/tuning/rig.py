"""What runs a trial."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wp_controller.core.trial import Episode, Trial
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.motion.route import Route
from wp_controller.tuning.job import Job
from wp_controller.tuning.journal import Record

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction
    from wp_controller.learners.frequency_response.loop import PidLoop


class Rig(ABC):
    """A plant, as the tuning loop sees it. Only `run` has to be written."""

    margins = Margins()  # that a result has to keep, if the rig has a `loop`
    needs_proof = False  # the plant may accept parameters and ignore them
    cost_is_reported = False  # by the plant, so it can change while the motion does not
    cost_format = 1  # the oldest journal format whose costs are on this rig's present scale
    payloads: Sequence[str] = ()  # the names of those that a Variant can ask for
    route: Route  # what a trial runs, on a rig that can learn a correction
    blank_correction: Correction  # one that has learned nothing, with this plant's bounds
    identity: Mapping[str, Any] = {}  # what result.json says of the plant

    @property
    def loop(self) -> PidLoop | None:
        """The PID loops whose gains are tuned, if the rig can probe them. Ask once engaged."""
        return None

    @classmethod
    def inspect(cls, job: Job[Any]) -> list[str]:
        """What stands in the way of a run, each with its remedy. It changes nothing."""
        return []

    @classmethod
    def opened(cls, job: Job[Any], start: bool) -> AbstractContextManager[tuple[Rig, Job[Any]]]:
        """The rig, and the job with what was found on the plant. It changes nothing.

        Unless `start` is true, the plant does not move before the user asks.
        """
        raise NotImplementedError

    @classmethod
    def apply(
        cls, job: Job[Any], folder: Path, values: dict[str, float] | None, force: bool
    ) -> None:
        """Give the live plant the `values` of the run in `folder`, or with None its originals."""
        raise NotImplementedError

    def engaged(self, folder: Path) -> AbstractContextManager[None]:
        """Take the plant over, for the run in `folder`. On every way out, leave it safe."""
        return nullcontext()

    @abstractmethod
    def run(self, trial: Trial) -> Episode:
        """Run one trial to its end, and leave the plant ready for the next. May raise Stopped."""

    def publish(self, record: Record, tally: Record) -> None:  # noqa: B027
        """A trial has been journalled as `record`. `tally` counts the trials and the trips."""

    def finish(self, values: dict[str, float]) -> None:  # noqa: B027
        """The run has ended normally, and `values` are its result."""
