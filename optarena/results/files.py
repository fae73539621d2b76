"""Writes output files. A user's label in one must not act as a path or as a formula."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pandas as pd

from optarena.errors import InputError
from optarena.store.folder import replacing

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)
"""Windows reserves these file names."""
_OUTPUT_DESCRIPTORS = (1, 2)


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


def is_stream(file: Path) -> bool:
    """Whether a path is a pipe or a device, or the file that this process's output goes to."""
    if not file.exists():
        return False
    status = file.stat()
    for descriptor in _OUTPUT_DESCRIPTORS:
        with suppress(OSError):  # it may be closed
            if os.path.samestat(status, os.fstat(descriptor)):
                return True
    return not stat.S_ISREG(status.st_mode)


def write_file(file: Path, content: bytes) -> None:
    """Replace a file in one step, so that a full disk leaves the old one whole, or add to a stream.

    Missing folders are made, and a link goes on pointing at the file. Raises `InputError`.
    """
    try:
        if is_stream(file):
            with file.open("ab") as stream:
                stream.write(content)
            return
        target = file.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as replacement:
            replacement.write(content)
    except OSError as error:
        remedy = "make room, or choose another place"
        raise InputError(f"cannot write {file}: {error.strerror}; {remedy}") from None


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    guarded = {
        str(name): column.str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
        for name, column in frame.items()
        if pd.api.types.infer_dtype(column) == "string"
    }
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.assign(**guarded).to_csv(path, index=False, encoding="utf-8")
