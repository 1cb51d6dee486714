"""Runs trials on a rig, journals each, and keeps the tally of a run."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from wp_controller.core.trial import Episode, Trial
from wp_controller.errors import Stopped
from wp_controller.tuning.journal import Journal, Record, read_journal
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.settings import RunSettings
from wp_controller.tuning.tuner import Tuner

INVALID_IN_A_ROW = 10


class Session:
    """Picks up wherever the journal ends.

    A trial's phase is `noise` or `proof` (see proof.py), `learn`, `margin`, `before` or `after`
    (validation of the starting and the learned values), or `play`.
    """

    def __init__(
        self,
        settings: RunSettings,
        rig: Rig,
        journal: Journal,
        watchers: Sequence[Callable[[Session, Record], None]] = (),
    ) -> None:
        self.settings = settings
        self.rig = rig
        self.journal = journal
        self._watchers = watchers
        self.counts: Counter[str] = Counter()  # trials per phase
        self.measured: dict[str, list[Record]] = defaultdict(list)  # but for `learn` and `play`
        self.tripped = 0
        self.blamed: set[str | None] = set()  # the groups that tripped while learning
        self.best: dict[str, float] | None = None  # after the last learning trial
        self._next_id = 1
        self._streak: Counter[str] = Counter()  # endings since the last completed trial
        for record in read_journal(journal.folder):
            self._next_id += record["event"] == "resume"  # a trial may have been in progress
            if record["event"] == "trial":
                self._tally(record)

    @property
    def left(self) -> int:
        """Trials that the `trials` setting still allows."""
        return self.settings.trials - self.counts.total()

    def learn(self, tuner: Tuner) -> None:
        """One trial, and one update."""
        trial = tuner.ask()
        episode, record = self._run("learn", trial)
        tuner.tell_episode(trial, episode)
        snapshot = {"told": self.counts["learn"] + 1, **tuner.snapshot()}
        self._commit(record | {"best": tuner.best()}, snapshot)

    def measure(self, phase: str, values: dict[str, float]) -> None:
        """One trial that the learner does not see."""
        self._commit(self._run(phase, Trial(0, values))[1])

    def _run(self, phase: str, trial: Trial) -> tuple[Episode, Record]:
        began = time.monotonic()
        episode = self.rig.run(replace(trial, id=self._next_id))
        return episode, {
            "event": "trial",
            "id": self._next_id,
            "phase": phase,
            "values": trial.values,
            "ending": episode.ending,
            "cost": episode.cost if math.isfinite(episode.cost) else None,
            "terms": episode.terms,
            "strain": episode.strain,
            "blamed": episode.blamed,
            "reason": episode.reason,
            "errors": {} if phase in ("learn", "play") else episode.errors,
            "seconds": round(time.monotonic() - began, 4),
        }

    def _commit(self, record: Record, snapshot: Record | None = None) -> None:
        self.journal.append(record, snapshot)
        self._tally(record)
        tally = {
            "trial": self.counts.total(),
            "trials": self.settings.trials,
            "trips": self.tripped,
        }
        self.rig.publish(record, tally)
        for watch in self._watchers:
            watch(self, record)
        if record["ending"] == "completed":
            self._streak.clear()
            return
        self._streak[ending := record["ending"]] += 1
        most = self.settings.limits.trips_in_a_row if ending == "tripped" else INVALID_IN_A_ROW
        if self._streak[ending] >= most:
            raise Stopped(f"{most} trials in a row were {ending}, the last as {record['reason']}")

    def _tally(self, record: Record) -> None:
        self._next_id = record["id"] + 1
        self.counts[record["phase"]] += 1
        self.tripped += record["ending"] == "tripped"
        if record["phase"] == "learn":
            self.best = record["best"]
            self.blamed |= {record["blamed"]} - {None}
        elif record["phase"] != "play":
            self.measured[record["phase"]].append(record)
