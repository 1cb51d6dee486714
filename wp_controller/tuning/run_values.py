"""The values that an earlier run has to offer, however it ended."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wp_controller.core.parameters import Value
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.result import read_result

STOPPED = "the run stopped"  # how the `reason` in the result of such a run begins


@dataclass(frozen=True)
class RunValues:
    """`kept` are a run's result: the learned values if it `improved`, or else the starting ones."""

    kept: dict[str, Value]
    learned: dict[str, Value]  # empty if it had no learning trial
    improved: bool
    ended: bool
    reason: str = ""

    @property
    def starts(self) -> dict[str, Value]:
        """What `start_from` takes: the result, or the best so far of a run that has not ended."""
        return self.kept if self.ended else self.learned or self.kept


def read_values(path: Path) -> RunValues:
    """From a run's folder, whose journal may be newer than its result, or from a result.json."""
    if (path / "journal.jsonl").exists():
        records = read_journal(path)
        last = header = next(records)
        learned: dict[str, Value] = {}
        for last in records:
            learned = last.get("best", learned)
        if last["event"] != "end":
            start = {p["name"]: p["start"] for p in header["parameters"]}
            return RunValues(start, learned, improved=False, ended=False)
    result = read_result(path)
    reason, learned = str(result.get("reason", "")), result.get("learned", {})
    return RunValues(
        result["values"],
        learned if isinstance(learned, dict) else {},
        improved=result["improved"],
        ended=result["improved"] or not reason.startswith(STOPPED),
        reason=reason,
    )
