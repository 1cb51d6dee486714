"""What the live nodes say of the parameters to tune, and what stands in the way of a run."""

from __future__ import annotations

import math
import shlex
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any

from wp_controller.core.parameters import Parameter, Value
from wp_controller.errors import BadInput
from wp_controller.files.target import target
from wp_controller.rigs.command.backups import Backups, LeftBackup
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.spelling import advice
from wp_controller.tuning.result import TYPE_NAMES


class ParameterSurvey:
    """Reads `names`, each of the form `/node:name`. `values` has those that can be tuned."""

    def __init__(self, client: ParameterClient, names: Collection[str]) -> None:
        self._client = client
        self._names = names
        self._found = client.fetch(names)
        self.values = {name: self._found[name][0] for name in names if not self._problem(name)}

    def problems(self) -> list[str]:
        """Why some of the parameters cannot be tuned, whatever their bounds."""
        return [f"{name} {problem}" for name in self._names if (problem := self._problem(name))]

    def leftovers(self) -> Iterator[str]:
        """A problem for each run that was cut off, and whose values may still be on the nodes."""
        for backup in Backups(self._names).read():
            if problem := self._leftover(backup):
                folder = shlex.quote(str(backup.run))
                yield (
                    f"{problem} from a run that was cut off. Put the originals back with "
                    f"`wp-controller restore {folder}`. If you mean to keep the live ones, delete "
                    f"{backup.file}."
                )

    def allowed(self, name: str) -> tuple[float, float, float]:
        """The least and the greatest value that the node declares, and its step or 0."""
        descriptor = self._found[name][1]
        for declared in [*descriptor.floating_point_range, *descriptor.integer_range]:
            return declared.from_value, declared.to_value, declared.step
        return -math.inf, math.inf, 0

    def typed(self, written: Parameter, start: Value | None = None) -> Parameter:
        """`written` in its node's type, from `start` or else the live value. May raise BadInput."""
        live = self.values[written.name]
        fields = self._choices(written) if written.choices else self._range(written)
        if not _admits(fields, live):
            remedy = "Add it to `choices`" if written.choices else "Widen its bounds"
            raise BadInput(f"{written.name} is {live!r} now, which the settings rule out. {remedy}")
        return Parameter(**asdict(written) | fields | {"start": live if start is None else start})

    def _leftover(self, backup: LeftBackup) -> str:
        nodes, originals = self._client.nodes, backup.originals
        elsewhere = [name for name in originals if target(name)[0] not in nodes]
        for name, (value, _) in self._client.fetch(sorted(originals.keys() - elsewhere)).items():
            if value != originals[name]:
                return f"the value of {name} is left over"
        if elsewhere and backup.node in nodes:  # a new backup would replace its only record
            return f"the value of {elsewhere[0]} may be left over"
        return ""

    def _choices(self, written: Parameter) -> dict[str, Any]:
        name, kind = written.name, type(self.values[written.name])
        given = written.choices or ()
        choices = [float(each) if (kind, type(each)) == (float, int) else each for each in given]
        if any(type(choice) is not kind for choice in choices):
            raise self._wrong_type(name)
        low, high, _ = self.allowed(name)
        if kind in (int, float) and not low <= min(choices) <= max(choices) <= high:
            raise BadInput(f"{name}: its node allows only {low:g} to {high:g}. Drop other choices")
        return {"choices": choices}

    def _range(self, written: Parameter) -> dict[str, Any]:
        name, kind = written.name, type(self.values[written.name])
        if kind not in (int, float):
            raise self._wrong_type(name)
        low, high, step = self.allowed(name)
        if written.lower < low or written.upper > high:
            raise BadInput(f"{name}: its node allows only {low:g} to {high:g}. Narrow its bounds")
        integer = kind is int or written.integer
        if step and not (integer and step == 1):
            raise BadInput(f"{name}: its node allows only steps of {step:g}. Give `choices`")
        if not integer:
            return {"lower": written.lower, "upper": written.upper}
        lower, upper = math.ceil(written.lower), math.floor(written.upper)
        return {"lower": lower, "upper": upper, "integer": True}

    def _wrong_type(self, name: str) -> BadInput:
        kind = type(self.values[name])
        remedies = {bool: "no bounds, or `choices: [false, true]`", str: "`choices`, in quotes"}
        remedy = remedies.get(kind, "`lower` and `upper`, or `choices` of that type")
        return BadInput(f"{name} has the type {TYPE_NAMES[kind]}. Give it {remedy}")

    def _problem(self, name: str) -> str:
        if name not in self._found:
            node, own, _ = target(name)
            declared = self._client.declared(str(node))
            if own in declared:
                return "has no value, or no such item."
            return f"is not a parameter of that node. {advice(own, declared)}"
        value, descriptor = self._found[name]
        if descriptor.read_only:
            return "is read-only. Give it a plain name, and start its node from the command."
        if type(value) not in TYPE_NAMES:
            return f"is an array. Name one item, as in {name}[0]."
        if isinstance(value, float) and not math.isfinite(value):
            return f"is {value} now. Set it to a finite value first."
        return ""


def _admits(fields: dict[str, Any], value: Value) -> bool:
    if "choices" in fields:
        return value in fields["choices"]
    return bool(fields["lower"] <= value <= fields["upper"])
