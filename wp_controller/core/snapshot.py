"""An object's public attributes as JSON data, and back, exactly."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np


def capture(thing: Any) -> Any:
    """Takes numbers, text, None, arrays, generators, lists, dicts, and objects made of those."""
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
    return {"object": {k: capture(v) for k, v in vars(thing).items() if not k.startswith("_")}}


def restore(fresh: Any, data: Any) -> Any:
    """What `data` captured. Objects and generators are not made: those in `fresh` are filled."""
    match data:
        case {"array": [dtype, shape, encoded]}:
            return np.frombuffer(base64.b64decode(encoded), dtype).reshape(shape).copy()
        case {"generator": state}:
            fresh.bit_generator.state = state
            return fresh
        case {"object": attributes}:
            for name, item in attributes.items():
                setattr(fresh, name, restore(getattr(fresh, name, None), item))
            return fresh
        case {"dict": pairs}:
            return {key: restore((fresh or {}).get(key), item) for key, item in pairs}
        case list():
            places = dict(enumerate(fresh or []))
            return [restore(places.get(k), item) for k, item in enumerate(data)]
    return data
