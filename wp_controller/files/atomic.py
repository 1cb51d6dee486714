"""Replacing a file so that a crash or a full disk leaves either the old content or the new."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Write `data`, which may come in pieces, in place of any file at `path`.

    A symbolic link stays one, and the file keeps its mode and, if we may set it, its owner.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                with suppress(PermissionError):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, draft)
            file.writelines([data] if isinstance(data, bytes | bytearray | memoryview) else data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
