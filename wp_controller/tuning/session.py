"""Runs trials on a rig, journals each, and keeps the tally of a run."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from wp_controller.core.recording import Recording
from wp_controller.core.trial import Episode, Trial, Variant
from wp_controller.errors import Stopped
from wp_controller.tuning.costs import outcome
from wp_controller.tuning.journal import FORMAT, Journal, Record, read_journal
from wp_controller.tuning.recordings import load_recording, recording_path, save_recording
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.settings import RunSettings
from wp_controller.tuning.tuner import Tuner

CLOSING = ("margin", "before", "after")  # the phases that follow learning
INVALID_IN_A_ROW = 10  # so many trials without a cost mean that the plant has stopped giving one
VALIDATION = Variant(held_out=True)


class Session:
    """Picks up wherever the journal ends.

    A trial's phase is `noise` or `proof` (see proof.py), `learn`, `margin`, `before` or `after`
    (validation of the starting and the learned values), `refine` (see correction_run.py),
    `payload_before` or `payload_after` (see cases.py), or `play`.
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
        self.measured: dict[str, list[Record]] = defaultdict(list)  # but for a Tuner's, and `play`
        self.tripped = 0
        self.probed: list[Record] = []  # the completed trials that had a probe
        self.best: dict[str, float] | None = None  # after the last learning trial
        self.no_effect: list[str] = []  # the parameters that had shown none by then
        self.refined: Record | None = None  # the `refine` trial whose correction is kept
        self.budget = settings.trials  # the most trials that the run may have
        self.stop_early = settings.stop_early
        self._rescaled = False  # the learner's snapshot is of costs on an earlier scale
        self._next_id = 1
        self._streak: Counter[str] = Counter()  # endings since the last completed trial
        self._replay()

    @property
    def left(self) -> int:
        """Trials that the run may still have."""
        return max(self.budget - self.counts.total(), 0)

    def snapshot(self) -> Record | None:
        """The learner's state after the last learning trial, if it can be used."""
        return None if self._rescaled else self.journal.snapshot(self.counts["learn"])

    def recording(self, record: Record) -> Recording:
        """The recording of a journalled trial."""
        return load_recording(recording_path(self.journal.folder, record["id"]))

    def learn(self, tuner: Tuner, start: dict[str, float]) -> None:
        """One trial, and one update of a tuner that began at `start`."""
        trial = tuner.ask()
        episode, record = self._run("learn", trial)
        tuner.tell_episode(trial, episode)
        best = tuner.records.pop()["best"]  # the journal is a run's history
        snapshot = {"told": self.counts["learn"] + 1, "start": start, **tuner.snapshot()}
        self._commit(episode, record | {"best": best, "no_effect": tuner.no_effect()}, snapshot)

    def measure(self, phase: str, values: dict[str, float]) -> None:
        """One trial that the learner does not see."""
        self.run(phase, Trial(0, values))

    def run(self, phase: str, trial: Trial) -> None:
        """One trial that the learner does not see, with a probe, a variant or a correction."""
        self._commit(*self._run(phase, trial))

    def _replay(self) -> None:
        written_as = FORMAT
        for record in read_journal(self.journal.folder):
            if record["event"] == "trial":
                self._tally(record)
            elif record["event"] in ("start", "resume"):
                self._next_id += record["event"] == "resume"  # a trial may have been in progress
                if written_as < self.rig.cost_format <= record.get("format", 1):
                    self._forget_costs()
                written_as = record.get("format", 1)
                if record.get("afresh"):
                    self._learn_on()

    def _learn_on(self) -> None:
        """The run was given more trials after learning was over. What followed is done afresh."""
        for phase in (*CLOSING, "payload_before", "payload_after"):
            self.measured.pop(phase, None)
        self.probed = [record for record in self.probed if record["phase"] != "margin"]
        self.stop_early = False

    def _forget_costs(self) -> None:
        """The trials so far were scored on another scale. Learning goes on from its best values."""
        self.budget += sum(len(self.measured[phase]) for phase in CLOSING)
        self.measured.clear()
        self._rescaled = True

    def _run(self, phase: str, trial: Trial) -> tuple[Episode, Record]:
        began = time.monotonic()
        episode = self.rig.run(replace(trial, id=self._next_id))
        cases = {"motions": episode.motions, "payload": trial.variant.payload}
        cases |= {"probed": trial.probe is not None, "load": list(episode.load)}
        return episode, {
            "event": "trial",
            "id": self._next_id,
            "phase": phase,
            "values": trial.values,
            **outcome(episode),
            "seconds": round(time.monotonic() - began, 4),
            **{key: value for key, value in cases.items() if value},
        }

    def _commit(self, episode: Episode, record: Record, snapshot: Record | None = None) -> None:
        try:
            if episode.recording:
                save_recording(recording_path(self.journal.folder, record["id"]), episode.recording)
        except OSError as error:
            raise Stopped(f"cannot write to {self.journal.folder}: {error.strerror}") from error
        finally:  # the journal has a reserve of its own for a full disk
            self.journal.append(record, snapshot)
            self._tally(record)
        tally = {
            "trial": self.counts.total(),
            "trials": self.budget,
            "trips": self.tripped,
        }
        self.rig.publish(record, tally)
        for watch in self._watchers:
            watch(self, record)
        if record["ending"] == "completed":
            self._streak.clear()
            return
        self._streak[ending := record["ending"]] += 1
        invalid = min(max(self.budget // 5, 3), INVALID_IN_A_ROW)  # a short run has few to spare
        most = self.settings.limits.trips_in_a_row if ending == "tripped" else invalid
        if self._streak[ending] >= most:
            raise Stopped(f"{most} trials in a row were {ending}, the last as {record['reason']}")

    def _tally(self, record: Record) -> None:
        self._next_id = record["id"] + 1
        self.counts[record["phase"]] += 1
        self.tripped += record["ending"] == "tripped"
        if record.get("probed") and record["ending"] == "completed":
            self.probed.append(record)
        if "best" in record:
            self.best, self._rescaled = record["best"], False
            self.no_effect = record.get("no_effect", [])
        elif record["phase"] != "play":
            self.measured[record["phase"]].append(record)
