"""The table of runs, as it is kept in memory and on disk."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optarena.plan.checkpoints import TARGETS, checkpoints
from optarena.plan.model import Case

KEY = ["optimizer", "problem", "dimension"]

_KEPT_CHARACTERS = 10_000
"""Of a message's start, and of its end."""
_FLOATS = pa.large_list(pa.float64())
RUN_FIELDS = pa.schema(
    {
        "optimizer": pa.string(),
        "problem": pa.string(),
        "dimension": pa.int64(),
        "instance": pa.int64(),
        "run": pa.int64(),
        "status": pa.string(),
        "message": pa.large_string(),
        "evaluations": pa.int64(),
        "seconds": pa.float64(),
        "x0": _FLOATS,
        "best_x": _FLOATS,
        "best_value": pa.float64(),
        "score_error": pa.float64(),
        "regret": pa.float64(),
        "success": pa.bool_(),
        "evaluations_to_success": pa.int64(),
        "aocc": pa.float64(),
        "optimum_value": pa.float64(),
        "start_value": pa.float64(),
        "used_gradient": pa.bool_(),
        "restarts": pa.int64(),
    }
)
CURVE_FIELDS = pa.schema(
    {
        "curve": _FLOATS,
        "hit_evaluations": pa.large_list(pa.int64()),
        "hit_values": _FLOATS,
        "path": _FLOATS,
    }
)
SCHEMA = pa.unify_schemas([RUN_FIELDS, CURVE_FIELDS])


def row_bytes(case: Case) -> int:
    """About what one run's row takes in memory."""
    lists = 2 * case.dimension + 2 * len(TARGETS) + len(checkpoints(case.budget, case.dimension))
    return 8 * (len(SCHEMA) + lists)


@lru_cache(8)
def _storable(message: str) -> str:
    """An exception's text may be huge, or hold a file name that is no valid Unicode."""
    if len(message) > 2 * _KEPT_CHARACTERS:
        message = f"{message[:_KEPT_CHARACTERS]}\n[...]\n{message[-_KEPT_CHARACTERS:]}"
    return message.encode(errors="backslashreplace").decode()


def _column(field: pa.Field, values: NDArray[Any]) -> pa.Array:
    if values.ndim == 2:
        offsets = np.arange(len(values) + 1) * values.shape[1]
        return pa.LargeListArray.from_arrays(offsets, values.ravel())
    if field.name == "message":
        return pa.array([text and _storable(text) for text in values.tolist()], field.type)
    if field.name == "success":
        return pa.array(values == 1, mask=np.isnan(values))
    if field.name == "evaluations_to_success":
        return pa.array(values, mask=values < 0)
    return pa.array(values, field.type)


def to_table(key: tuple[str, str, int], records: Mapping[str, NDArray[Any]]) -> pa.Table:
    """One task's records as rows of the table."""
    count = len(records["run"])
    labels = [pa.repeat(label, count) for label in key]
    columns = [_column(field, records[field.name]) for field in list(SCHEMA)[len(KEY) :]]
    return pa.Table.from_arrays([*labels, *columns], schema=SCHEMA)


def without_repeats(table: pa.Table) -> pa.Table:
    """The rows less any that repeat a run, as those of a copied file do. The last one is kept."""
    index = table.select([*KEY, "run"]).append_column("row", pa.array(np.arange(table.num_rows)))
    kept = index.group_by([*KEY, "run"], use_threads=False).aggregate([("row", "max")])
    return table if kept.num_rows == table.num_rows else table.take(np.sort(kept["row_max"]))


def matrix(table: pa.Table, name: str) -> NDArray[Any]:
    """A list column of one cell's rows, as an array with a row for each run."""
    values: NDArray[Any] = table[name].combine_chunks().flatten().to_numpy()
    return values.reshape(table.num_rows, -1)
