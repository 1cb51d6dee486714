"""Ask and tell: the learners, for a function or a loop of your own."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wp_controller.core.parameters import Parameter, Value
from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import BadInput
from wp_controller.learners.learner import Proposal
from wp_controller.policies import Policy
from wp_controller.tuning import learner_state, tuner_file
from wp_controller.tuning.costs import Cost, outcome, told_episode
from wp_controller.tuning.optimize import Objective, optimize
from wp_controller.tuning.tuner_file import File
from wp_controller.tuning.tuner_setup import TunerSetup, expect, listed

if TYPE_CHECKING:
    from wp_controller.learners.frequency_response.loop import PidLoop
    from wp_controller.learners.frequency_response.measurement import Measurement


class Tuner:
    """Proposes one trial at a time, and learns from its cost.

    Lower costs are better, unless `direction` is "maximize". `options` are the `learning` settings.
    Methods that put noise on the commands need `policy`.

    With a `loop`, the method is `frequency_response`. The loop stays stable when its gains are
    multiplied by `margin` (by default 2), and under a further lag of `phase_margin` degrees (by
    default 0).
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        method: str | None = None,
        seed: int = 0,
        policy: Policy | None = None,
        *,
        direction: str = "minimize",
        loop: PidLoop | None = None,
        margin: float | None = None,
        phase_margin: float | None = None,
        **options: Any,
    ) -> None:
        given = {"gain": margin, "phase": phase_margin}
        margins = {name: value for name, value in given.items() if value is not None}
        self.setup = TunerSetup(
            listed(parameters), method, seed, direction, options, margins, policy, loop
        )
        self.records: list[dict[str, Any]] = []  # the history itself; clear it to free its memory
        self._groups = {p.group for p in self.setup.parameters if p.group}
        self._learner = self.setup.learner()
        self._asked = 0
        self._open: tuple[Trial, Proposal] | None = None
        self._open_values: dict[str, Value] = {}  # a copy, since the caller may change the trial's
        self._opened_at = 0.0  # s

    def optimize(
        self, function: Objective, trials: int, *, file: File | None = None, progress: bool = True
    ) -> dict[str, Value]:
        """Tell `function(values)` for `trials` more trials, saving to `file`. Returns `best()`."""
        optimize(self, function, trials, file, progress)
        return self.best()

    def ask(self) -> Trial:
        """The trial to run next. It stays the same until it is told."""
        if self._open:
            return self._open[0]
        proposal = self._learner.propose()
        self._asked += 1
        return self._begin(proposal)

    def tell(
        self,
        trial: Trial,
        cost: Cost,
        strain: Mapping[str, float] | None = None,
        recording: Recording | None = None,
    ) -> None:
        """Report one number, a number per group, or named terms per group.

        `strain` is the peak share of its nearest limit that each group used, from 0 to 1.
        A cost of +inf is a trip, or -inf when maximising. Nothing is learned from NaN.
        A loop needs the `recording`.
        """
        expect("recording", recording, Recording | None, "a Recording")
        episode = told_episode(cost, strain, self._groups, self.setup.sign)
        self.tell_episode(trial, replace(episode, recording=recording) if recording else episode)

    def tell_tripped(self, trial: Trial, group: str | None = None) -> None:
        """Report that the trial exceeded a limit, and in which group if that is known."""
        expect("group", group, str | None, "the name of a group")
        self.tell_episode(trial, Episode("tripped", blamed=group, reason="it exceeded a limit"))

    def tell_episode(self, trial: Trial, episode: Episode) -> None:
        """Report all that a rig recorded. An episode holds costs, whatever the direction."""
        expect("trial", trial, Trial, "what ask() returned")
        expect("episode", episode, Episode, "an Episode")
        if not self._open or (trial.id, trial.values) != (self._open[0].id, self._open[0].values):
            raise BadInput(f"trial {trial.id} is not open: tell each trial once, after asking")
        seconds, proposal = round(time.monotonic() - self._opened_at, 4), self._open[1]
        record = {"id": trial.id, "values": self._open_values}
        if episode.blamed is not None and episode.blamed not in self._groups:
            episode = replace(episode, blamed=None)
        if episode.ending != "invalid":
            self._learner.learn(proposal, episode)
        self._open = None
        told = outcome(episode, self.setup.sign)
        self.records.append(record | told | {"seconds": seconds, "best": self.best()})

    def best(self) -> dict[str, Value]:
        """The values to hand over if tuning ended now."""
        return self.setup.space.values(self._learner.best())

    def history(self) -> list[dict[str, Any]]:
        """A record of plain data for each trial that was told, oldest first."""
        return deepcopy(self.records)

    def finished(self) -> bool:
        """Whether more trials are unlikely to pay."""
        return self._learner.finished()

    def no_effect(self) -> list[str]:
        """The names of the parameters that showed no effect. `best()` has them at their start."""
        return self._learner.no_effect()

    def measurement(self) -> Measurement | None:
        """The margins of `best()`. None without a loop, or until a probed trial has completed."""
        return self._learner.measurement()

    def snapshot(self) -> dict[str, Any]:
        """The learner's state between two trials, as JSON data."""
        return learner_state.capture(self.setup, self._learner)

    def restore(self, data: Mapping[str, Any]) -> bool:
        """Continue from a snapshot. False if it is of another version of the method.

        One of other parameters, another method or the other direction raises, and changes nothing.
        """
        if restored := learner_state.restored(self.setup, data):
            self.setup, self._learner = restored
            self._open = None
        return restored is not None

    def save(self, file: File) -> None:
        """Write all that `load` needs to go on exactly from here, replacing `file` in one step."""
        content = {
            "arguments": self.setup.arguments(),
            "snapshot": self.snapshot(),
            "asked": self._asked,
            "open": tuner_file.packed(self._open[1]) if self._open else None,
            "history": self.records,
        }
        tuner_file.write(file, content)

    @classmethod
    def load(cls, file: File, policy: Policy | None = None, loop: PidLoop | None = None) -> Tuner:
        """The tuner that was saved in `file`. Pass its `policy` or `loop` again, if it had one."""
        content = tuner_file.read(file)
        arguments = content["arguments"]
        parameters = [Parameter(**fields) for fields in arguments.pop("parameters")]
        tuner = cls(parameters, policy=policy, loop=loop, **arguments)
        if not tuner.restore(content["snapshot"]):
            raise BadInput(f"{file}: was saved by another version of {arguments['method']}")
        tuner._asked = content["asked"]
        tuner.records = content["history"]
        if content["open"]:
            tuner._begin(tuner_file.unpacked(content["open"]))
        return tuner

    def _begin(self, proposal: Proposal) -> Trial:
        values = self.setup.space.values(proposal.x)
        trial = Trial(self._asked, values, proposal.exploration, proposal.probe)
        self._open = trial, proposal
        self._open_values = values.copy()
        self._opened_at = time.monotonic()
        return trial
