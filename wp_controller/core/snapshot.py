"""The fields that an object lists, as JSON data, and back, exactly.

A class lists its state as `SAVED = fields(...)`. Keys are part of the run folder's format, so a
field that is renamed keeps its key.
"""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

Fields = dict[str, str]  # for each key in a snapshot, the attribute that it holds


def fields(*names: str, **renamed: str) -> Fields:
    """Attributes that are saved under their own names, and others as `key="attribute"`."""
    return {name: name for name in names} | renamed


def capture(thing: Any) -> Any:
    """Take numbers, text, None, arrays, generators, lists, dicts, and objects with `SAVED`.

    A listed attribute that has not been set yet is left out.
    """
    if isinstance(thing, np.ndarray):
        data = base64.b64encode(thing.tobytes()).decode()
        return {"array": [thing.dtype.str, thing.shape, data]}
    if isinstance(thing, np.generic):
        return thing.item()
    if isinstance(thing, np.random.Generator):
        return {"generator": thing.bit_generator.state}
    if isinstance(thing, list):
        return [capture(item) for item in thing]
    if isinstance(thing, dict):
        return {"dict": [[key, capture(item)] for key, item in thing.items()]}
    if thing is None or isinstance(thing, int | float | str):
        return thing
    present = {key: name for key, name in thing.SAVED.items() if hasattr(thing, name)}
    return {"object": {key: capture(getattr(thing, name)) for key, name in present.items()}}


def restore(fresh: Any, data: Any) -> Any:
    """What `data` captured. Objects and generators are not made: those in `fresh` are filled."""
    match data:
        case {"array": [dtype, shape, encoded]}:
            return np.frombuffer(base64.b64decode(encoded), dtype).reshape(shape).copy()
        case {"generator": state}:
            fresh.bit_generator.state = state
            return fresh
        case {"object": saved}:
            for key, item in saved.items():
                name = fresh.SAVED[key]
                setattr(fresh, name, restore(getattr(fresh, name, None), item))
            return fresh
        case {"dict": pairs}:
            return {key: restore((fresh or {}).get(key), item) for key, item in pairs}
        case list():
            places = dict(enumerate(fresh or []))
            return [restore(places.get(k), item) for k, item in enumerate(data)]
    return data
