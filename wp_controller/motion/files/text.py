"""Opening a text file of bounded size, and naming its lines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wp_controller.errors import BadInput


def line_in(path: Path, line: int) -> str:
    """The start of an error message about one line of a file."""
    return f"{path}:{line}: line {line}"


@contextmanager
def opened(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """A UTF-8 file. Bytes that are not text become U+FFFD, which no number or name holds."""
    try:
        if path.stat().st_size > max_bytes:
            raise BadInput(f"{path}: the file is larger than the limit of {max_bytes >> 20} MiB")
        if not path.is_file():
            raise BadInput(f"{path}: this is not a file")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield file
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
