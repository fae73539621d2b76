"""Decides which of a folder's rows a plan can reuse, and moves the others to `replaced/`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from optarena.plan.model import Cell, Plan
from optarena.store.columns import KEY
from optarena.store.folder import (
    REPLACED,
    RUNS,
    parts,
    read_manifest,
    read_part,
    write_manifest,
    write_part,
)
from optarena.store.provenance import Key, Provenance
from optarena.typing import Ints, Mask

_FAILED, _NOT_WANTED = "they failed", "the suite no longer asks for them"


@dataclass
class EarlierRows:
    """Which of the rows that an earlier run of the suite has left can be reused."""

    manifest: dict[str, Any] = field(default_factory=dict)
    tables: list[pa.Table] = field(default_factory=list)
    """The rows that are reused."""
    runs: defaultdict[Key, list[Ints]] = field(default_factory=lambda: defaultdict(list))
    """The indices of each cell's reused runs."""
    refused: Counter[str] = field(default_factory=Counter)
    """How many rows are not reused, by reason."""
    kept: dict[Path, Mask] = field(default_factory=dict)
    """For each file that loses rows, a mask of those that stay."""
    replaced_dir: Path | None = None
    """The folder that the other rows have been moved to."""

    @property
    def count(self) -> int:
        """How many rows are reused."""
        return sum(table.num_rows for table in self.tables)


def _reusable_rows(
    table: pa.Table, cells: dict[Key, Cell], stale: dict[Key, str], plan: Plan, reuse: EarlierRows
) -> Mask:
    """A mask of the reusable rows of one file. Their runs and the refusals are added to `reuse`."""
    index = table.select(KEY).append_column("row", pa.array(np.arange(table.num_rows)))
    groups = index.group_by(KEY, use_threads=False).aggregate([("row", "list")])
    runs, status = table["run"].to_numpy(), table["status"].to_numpy()
    reasons = np.full(table.num_rows, "", object)
    if plan.timeout and plan.timeout < (reuse.manifest["suite"]["timeout"] or np.inf):
        reasons[table["seconds"].to_numpy() > plan.timeout] = "the timeout is now shorter"
    reasons[(status == "error") | (status == "timeout")] = _FAILED
    # A skipped run is dropped without a refusal. Deciding again costs nothing, and the cause,
    # such as a missing package, may have gone.
    counted = status != "skipped"
    for *labels, listed in zip(*groups.select([*KEY, "row_list"]).columns, strict=True):
        key: Any = tuple(label.as_py() for label in labels)
        rows = listed.values.to_numpy()
        if stale_reason := stale.get(key, _NOT_WANTED) or cells[key].skip:
            reasons[rows] = stale_reason
            continue
        reasons[rows[runs[rows] >= cells[key].case.runs]] = _NOT_WANTED
        if key in reuse.runs:  # A copied file repeats runs of an earlier one.
            counted[rows[np.isin(runs[rows], np.concatenate(reuse.runs[key]))]] = False
        reuse.runs[key].append(runs[rows[counted[rows] & (reasons[rows] == "")]])
    reuse.refused.update(reasons[counted & (reasons != "")].tolist())
    reusable: Mask = counted & (reasons == "")
    return reusable


def review(folder: Path, plan: Plan, provenance: Provenance) -> EarlierRows:
    """Decide which of a folder's rows the plan can reuse. Nothing is changed."""
    reuse = EarlierRows(read_manifest(folder))
    cells = {cell.key: cell for cell in plan.cells}
    stale = provenance.stale_reasons(reuse.manifest)
    for path in parts(folder):
        table = read_part(path)
        if not (reusable := _reusable_rows(table, cells, stale, plan, reuse)).all():
            reuse.kept[path], table = reusable, table.filter(reusable)
        reuse.tables.append(table)
    return reuse


def archive_stale(folder: Path, reuse: EarlierRows) -> None:
    """Move the rows that are not reused to a results folder of their own.

    The old manifest stays until they have gone, so no row is ever under a wrong description.
    """
    partial = reuse.manifest | {"complete": False}
    replaced_dir = None
    if reuse.kept:
        write_manifest(folder, partial)
    if reuse.refused:
        taken = (int(path.name) for path in (folder / REPLACED).glob("*") if path.name.isdecimal())
        replaced_dir = folder / REPLACED / str(max(taken, default=0) + 1)
        write_manifest(replaced_dir, partial)
        reuse.replaced_dir = replaced_dir
    for path, reusable in reuse.kept.items():
        table = read_part(path)
        if replaced_dir:
            write_part(replaced_dir / RUNS / path.name, table.filter(~reusable))
        if reusable.any():
            write_part(path, table.filter(reusable))
        else:
            path.unlink()
