"""Brings what an earlier release stored up to today's format, in memory. No file is changed."""

from typing import Any

import pyarrow as pa

from optarena.plan.checkpoints import TARGETS, checkpoints
from optarena.plan.columns import COLUMNS
from optarena.plan.records import upgrade_optimizer, upgrade_problem

FORMAT_VERSION = 2


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any format up to today's, in today's."""
    suite = manifest["suite"]
    optimizers = [upgrade_optimizer(optimizer) for optimizer in suite["optimizers"]]
    problems = [upgrade_problem(problem) for problem in suite["problems"]]
    # Format 1 stores neither its checkpoints nor its targets. They are the same as today's.
    for problem in problems:
        if "checkpoints" not in problem:
            problem["checkpoints"] = checkpoints(problem["budget"], problem["dimension"]).tolist()
    return manifest | {
        "format_version": FORMAT_VERSION,
        "suite": suite | {"optimizers": optimizers, "problems": problems},
        "targets": manifest.get("targets", TARGETS.tolist()),
    }


def upgrade_table(table: pa.Table) -> pa.Table:
    """Stored rows, with any columns that were added since they were written."""
    for name, column in COLUMNS.items():
        if column.since > 1 and name not in table.column_names:
            value = None if column.list_of else column.blank
            table = table.append_column(name, pa.repeat(value, table.num_rows))
    return table
