"""Sets parameters on their nodes, and confirms each change by reading it back."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from wp_controller.errors import Stopped
from wp_controller.rigs.command.names import nodes_of
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import Process

PATIENCE = 10.0  # s that a node has to answer

Check = Callable[[], None]  # raises Stopped to end a wait


def client_for(process: Process, names: Collection[str]) -> ParameterClient:
    """A client for the nodes of `names`, which have the form `/node:name`."""
    return ParameterClient(process, nodes_of(names)[0], names)


class LiveValues:
    """Writes and compares the parameters `names`, each of the form `/node:name`.

    A node that does not answer within `patience` seconds raises Stopped.
    """

    def __init__(
        self,
        process: Process,
        names: Collection[str],
        arrays: Mapping[tuple[str, str], list[Any]],
    ) -> None:
        self._client = client_for(process, names)
        self._client.arrays = {key: list(array) for key, array in arrays.items()}

    def connected(self) -> bool:
        return not self._client.missing()

    def write(
        self, values: Mapping[str, Any], patience: float = PATIENCE, check: Check = lambda: None
    ) -> str:
        """Set `values`. Returns why the nodes do not have them afterwards, or nothing."""
        written, refusal = self._client.write(values), ""

        def answered() -> bool | None:
            nonlocal refusal
            try:
                return written() or None
            except Stopped as error:
                refusal = str(error)
                return True

        self._await(answered, patience, check)
        difference = self.difference(values, patience, check)
        return difference and (refusal or difference)

    def difference(
        self, values: Mapping[str, Any], patience: float = PATIENCE, check: Check = lambda: None
    ) -> str:
        """The first of `values` that its node does not have, in words. Empty if there is none."""
        live = self._await(self._client.read(values), patience, check)
        wrong = (f"{n} reads {live[n]!r}, not {v!r}" for n, v in values.items() if live[n] != v)
        return next(wrong, "")

    def _await(self, reply: Callable[[], Any], patience: float, check: Check) -> Any:
        began = time.monotonic()
        while (answer := reply()) is None:
            if (waited := time.monotonic() - began) > patience:
                silent = " or ".join(self._client.missing() or self._client.nodes)
                raise Stopped(f"{silent} does not answer")
            time.sleep(min(0.0002 + waited / 10, 0.01))  # look often at first, then less
            check()
        return answer
