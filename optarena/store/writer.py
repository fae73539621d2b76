"""Writes a results folder as tasks finish, so that it loads whenever the command is stopped."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from optarena.errors import InputError
from optarena.store.folder import (
    LOCK,
    LOG,
    MANIFEST,
    RUNS,
    UNFINISHED,
    part_path,
    parts,
    read_manifest,
    write_manifest,
    write_part,
)

_SECONDS_BETWEEN_WRITES = 0.1
_PART_BYTES = 2**20
"""The newest part is written again with each addition until it is this large, to keep files few."""
_MAX_PART_BYTES = 2**26
_MAX_LOG_BYTES = 2**27


def has_results(folder: Path, resume: bool) -> bool:
    """Whether there is something to resume. Refuses a folder that may not be written."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the results")
    found = {path.name for path in folder.iterdir()} if folder.exists() else set()
    # A command that was stopped before it stored anything leaves only these behind.
    if LOCK in found and MANIFEST not in found and not parts(folder):
        found -= {LOCK, f".{MANIFEST}{UNFINISHED}", RUNS}
    if found and not resume:
        remedy = "choose"
        if MANIFEST in found:
            remedy = "add --resume (in Python, resume=True) to go on with it, or choose"
        raise InputError(f"{folder} is not empty; {remedy} another folder")
    return bool(found and read_manifest(folder))


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Report a full or read-only disk."""
    try:
        yield
    except OSError as error:
        remedy = "choose another folder"
        if parts(folder):
            remedy = "the runs stored so far are safe, so make room and add --resume"
        raise InputError(f"cannot write to {folder}: {error.strerror or error}; {remedy}") from None


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[bool]:
    """Lock a folder against other writers, and yield whether it has results to resume.

    The operating system releases the lock if the process dies.
    """
    lock = FileLock(folder / LOCK, blocking=False)
    with disk_errors(folder):
        has_results(folder, resume)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            remedy = "wait for it to end, or choose another folder"
            raise InputError(f"another optarena is writing to {folder}; {remedy}") from None
    try:
        # Another command may have written here between the first check and the locking.
        yield has_results(folder, resume)
    finally:
        lock.release()


class Writer:
    """Stores rows from a thread, which neither a long task nor Ctrl-C interrupts."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self._folder = folder
        with disk_errors(folder):
            write_manifest(folder, manifest)
        self._number = max((int(path.stem[-6:]) for path in parts(folder)), default=0) + 1
        self._newest: list[pa.Table] = []
        self._queue: list[pa.Table | dict[str, Any] | str] = []
        self._error: BaseException | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="optarena-writer")
        self._thread.start()

    def add(self, item: pa.Table | dict[str, Any] | str) -> None:
        """Queue rows, a new manifest or text for the log. They are written in this order."""
        self._raise_any_error()
        self._queue.append(item)

    def close(self) -> None:
        """Write what is queued."""
        self._closing.set()
        self._thread.join()
        self._raise_any_error()

    def _raise_any_error(self) -> None:
        if self._error:
            with disk_errors(self._folder):
                raise self._error

    def _keep_writing(self) -> None:
        try:
            while not self._closing.wait(_SECONDS_BETWEEN_WRITES):
                self._write_queue()
            self._write_queue()
        except BaseException as error:
            self._error = error

    def _write_queue(self) -> None:
        items = self._queue[:]
        del self._queue[: len(items)]
        unsaved = 0
        for item in items:
            if isinstance(item, str):
                self._log(item)
            elif isinstance(item, pa.Table):
                self._newest.append(item)
                unsaved += item.get_total_buffer_size()
            if unsaved > _MAX_PART_BYTES or (unsaved and isinstance(item, dict)):
                self._write_newest()
                unsaved = 0
            if isinstance(item, dict):
                write_manifest(self._folder, item)
        if unsaved:
            self._write_newest()

    def _write_newest(self) -> None:
        table = pa.concat_tables(self._newest)
        if len(self._newest) > 8:  # Writing takes time for each chunk of each column.
            table = table.combine_chunks()
        write_part(part_path(self._folder, self._number), table)
        self._newest = [table]
        if table.get_total_buffer_size() >= _PART_BYTES:
            self._newest, self._number = [], self._number + 1

    def _log(self, text: str) -> None:
        # A log that cannot be written must not stop the rows from being stored.
        with suppress(OSError), (self._folder / LOG).open("ab") as log:
            if log.tell() < _MAX_LOG_BYTES:
                log.write(text.encode(errors="replace"))
                if log.tell() >= _MAX_LOG_BYTES:
                    log.write(b"\n[the log is full]\n")
