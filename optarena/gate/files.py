"""Writes the gate's files, so that a full disk leaves the old ones whole."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from optarena.store.folder import replacing

_OUTPUT_DESCRIPTORS = (1, 2)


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


def write_file(file: Path, text: str) -> None:
    """Replace a file in one step, or add to a stream. A link goes on pointing at the file."""
    if is_stream(file):
        with file.open("ab") as stream:
            stream.write(text.encode())
        return
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as replacement:
        replacement.write(text.encode())
