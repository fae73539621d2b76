"""Writes files that hold users' labels, which must stay text and steer no path."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pandas as pd

from optarena.errors import InputError

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)


def file_stems(labels: Iterable[str]) -> list[str]:
    """A plain file name for each label. They differ even where the file system ignores case."""
    stems: dict[str, str] = {}
    for label in labels:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", label)[:80].strip("-") or "unnamed"
        names = (f"{stem}-{n}" if n > 1 else stem for n in count(2 if _DEVICE.match(stem) else 1))
        name = next(name for name in names if name.lower() not in stems)
        stems[name.lower()] = name
    return list(stems.values())


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Report a file system's refusal as bad input."""
    try:
        yield
    except OSError as error:
        place, reason = error.filename or path, error.strerror or error
        raise InputError(f"cannot write to {place}: {reason}; choose another place") from None


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    guarded = {
        str(name): column.str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
        for name, column in frame.items()
        if pd.api.types.infer_dtype(column) == "string"
    }
    frame.assign(**guarded).to_csv(path, index=False, encoding="utf-8")
