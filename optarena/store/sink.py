"""Collects a plan's rows: in memory, and in a folder too if there is one."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from optarena.plan.model import Plan
from optarena.store.folder import REPORT, concatenate, new_manifest
from optarena.store.provenance import Provenance
from optarena.store.resume import EarlierRows, archive_stale, review
from optarena.store.writer import Writer, claim, disk_errors
from optarena.usercode.state import Usage


class ResultSink:
    """Keeps rows in memory only."""

    def __init__(self, plan: Plan, reuse: EarlierRows) -> None:
        self.reuse = reuse
        self._tables = list(reuse.tables)
        self._planned = sum(cell.case.runs for cell in plan.cells)
        self._manifest = new_manifest(plan) | {"complete": False, "reused": reuse.count}

    def note(self, usage: Usage, printed: str) -> None:
        """Take what a task used and what it printed."""
        if printed:
            logging.getLogger("optarena").info("%s", printed)

    def add(self, table: pa.Table) -> None:
        """Take a task's rows."""
        self._tables.append(table)

    def finish(self) -> tuple[pa.Table, dict[str, Any]]:
        """All the rows, and the manifest."""
        table = concatenate(self._tables)
        return table, self._manifest | {"complete": table.num_rows == self._planned}


class _FolderSink(ResultSink):
    """Also writes the rows, the log and the provenance to a folder."""

    def __init__(
        self, plan: Plan, reuse: EarlierRows, provenance: Provenance, folder: Path
    ) -> None:
        super().__init__(plan, reuse)
        self._provenance = provenance
        self.writer = Writer(folder, provenance.record(self._manifest))

    def note(self, usage: Usage, printed: str) -> None:
        if printed:
            self.writer.add(printed)
        if self._provenance.note(usage):
            self.writer.add(self._provenance.record(self._manifest))

    def add(self, table: pa.Table) -> None:
        super().add(table)
        self.writer.add(table)

    def finish(self) -> tuple[pa.Table, dict[str, Any]]:
        table, manifest = super().finish()
        self.writer.add(manifest := self._provenance.record(manifest))
        return table, manifest


@contextmanager
def open_sink(plan: Plan, folder: Path | None, resume: bool) -> Iterator[ResultSink]:
    """A sink for a plan's rows. With a folder, all are on disk however the block ends."""
    if folder is None:
        yield ResultSink(plan, EarlierRows())
        return
    folder = folder.absolute()  # Code that runs in this process may change the working folder.
    provenance, reuse = Provenance(plan), EarlierRows()
    with claim(folder, resume) as earlier:
        if earlier:
            reuse = review(folder, plan, provenance)
            with disk_errors(folder):
                archive_stale(folder, reuse)
                (folder / REPORT).unlink(missing_ok=True)
        sink = _FolderSink(plan, reuse, provenance, folder)
        with closing(sink.writer):
            yield sink
