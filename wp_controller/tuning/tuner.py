"""Ask and tell: the learners, for a loop of your own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wp_controller.core import snapshot
from wp_controller.core.parameters import Parameter, Space
from wp_controller.core.recording import Recording
from wp_controller.core.trial import WHOLE, Episode, Terms, Trial, scored
from wp_controller.errors import BadInput
from wp_controller.learners import LOOP_METHOD, make_learner
from wp_controller.learners.frequency_response.learner import FrequencyResponse
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.measurement import Measurement
from wp_controller.learners.frequency_response.requirement import Margins
from wp_controller.learners.learner import Learner, Proposal
from wp_controller.learners.options import Options
from wp_controller.policies import Policy

Cost = float | Mapping[str, float | Mapping[str, float]]


class Tuner:
    """Proposes one trial at a time, and learns from its cost. Lower costs are better.

    `options` are the `learning` settings. Methods that put noise on the commands need `policy`.

    The method is `frequency_response` with a `loop`, and by default `weight_perturbation` without.
    A loop stays stable when its gains are multiplied by `margin` (by default 2), and under a
    further lag of `phase_margin` degrees (by default 0).
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        method: str | None = None,
        seed: int = 0,
        policy: Policy | None = None,
        *,
        loop: PidLoop | None = None,
        margin: float | None = None,
        phase_margin: float | None = None,
        **options: Any,
    ) -> None:
        self._space = Space(parameters)
        self._groups = {p.group for p in parameters if p.group}
        rng = np.random.default_rng(seed)
        given = {"gain": margin, "phase": phase_margin}
        margins = {name: value for name, value in given.items() if value is not None}
        self._learner: Learner
        if loop is None:
            if margins or method == LOOP_METHOD:
                raise BadInput(f"{LOOP_METHOD} and its margins need `loop`, a PidLoop")
            method = "weight_perturbation" if method is None else method
            self._learner = make_learner(method, self._space, rng, policy, options)
        else:
            if method not in (None, LOOP_METHOD):
                raise BadInput(f"loop: only {LOOP_METHOD} uses it, not {method}")
            Options(LOOP_METHOD, options).refuse_the_rest()
            self._learner = FrequencyResponse(self._space, rng, loop, Margins(**margins))
        self._asked = 0
        self._open: tuple[Trial, Proposal] | None = None

    def ask(self) -> Trial:
        """The trial to run next. It stays the same until it is told."""
        if self._open is None:
            proposal = self._learner.propose()
            self._asked += 1
            values = self._space.values(proposal.x)
            trial = Trial(self._asked, values, proposal.exploration, proposal.probe)
            self._open = trial, proposal
        return self._open[0]

    def tell(
        self,
        trial: Trial,
        cost: Cost,
        strain: Mapping[str, float] | None = None,
        recording: Recording | None = None,
    ) -> None:
        """Report one number, a number per group, or named terms per group.

        `strain` is the peak share of its nearest limit that each group used, from 0 to 1.
        A cost of +inf is a trip. Nothing is learned from NaN. A loop needs the `recording`.
        """
        shares = {group: float(share) for group, share in (strain or {}).items()}
        if not all(share >= 0 for share in shares.values()):
            raise BadInput(f"strain must be 0 or more, not {shares}")
        self.tell_episode(trial, replace(scored(self._terms(cost), shares), recording=recording))

    def tell_tripped(self, trial: Trial, group: str | None = None) -> None:
        """Report that the trial passed a limit, and in which group if that is known."""
        self.tell_episode(trial, Episode("tripped", blamed=group))

    def tell_episode(self, trial: Trial, episode: Episode) -> None:
        """Report all that a rig recorded."""
        if self._open is None or trial.id != self._open[0].id:
            raise BadInput(f"trial {trial.id} is not open: tell each trial once, after asking")
        if episode.blamed not in self._groups:
            episode = replace(episode, blamed=None)
        if episode.ending != "invalid":
            self._learner.learn(self._open[1], episode)
        self._open = None

    def best(self) -> dict[str, float]:
        """The values to hand over if tuning ended now."""
        return self._space.values(self._learner.best())

    def finished(self) -> bool:
        """Whether more trials are unlikely to pay."""
        return self._learner.finished()

    def measurement(self) -> Measurement | None:
        """The margins of `best()`. None without a loop, or until a probed trial has completed."""
        learner = self._learner
        return learner.measurement() if isinstance(learner, FrequencyResponse) else None

    def snapshot(self) -> dict[str, Any]:
        """The learner's state between two trials, as JSON data."""
        return {"version": self._learner.VERSION, "state": snapshot.capture(self._learner)}

    def restore(self, data: Mapping[str, Any]) -> bool:
        """Continue from a snapshot. False if it is of another version of the method."""
        if data["version"] != self._learner.VERSION:
            return False
        snapshot.restore(self._learner, data["state"])
        return True

    def _terms(self, cost: Cost) -> Terms:
        if not isinstance(cost, Mapping):
            return {WHOLE: {"cost": float(cost)}}
        if not cost or (WHOLE not in cost and self._groups - cost.keys()):
            raise BadInput(f"costs must cover the groups {sorted(self._groups)}, not {[*cost]}")
        return {
            group: {name: float(value) for name, value in terms.items()}
            if isinstance(terms, Mapping)
            else {"cost": float(terms)}
            for group, terms in cost.items()
        }
