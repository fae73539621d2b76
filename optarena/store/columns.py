"""The table of runs in Arrow's types, as it is kept in memory and on disk."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optarena.plan.columns import COLUMNS, RUN_COLUMNS, Column, blank_columns
from optarena.plan.model import Case

_KEY_FIELDS = {"optimizer": pa.string(), "problem": pa.string(), "dimension": pa.int64()}
_KEPT_CHARACTERS = 10_000
"""How much is kept of a long message's start, and how much of its end."""


def _schema(columns: Mapping[str, Column]) -> pa.Schema:
    fields = dict(_KEY_FIELDS)
    for name, column in columns.items():
        item = pa.type_for_alias(column.stored_as)
        fields[name] = pa.large_list(item) if column.list_of else item
    return pa.schema(fields)


KEY = list(_KEY_FIELDS)
RUN_FIELDS = _schema(RUN_COLUMNS)
SCHEMA = _schema(COLUMNS)


def row_bytes(case: Case) -> int:
    """About how many bytes one run's row takes in memory."""
    return 8 * (len(KEY) + sum(column.size for column in blank_columns(case, 1).values()))


@lru_cache(8)
def _storable(message: str) -> str:
    """Shorten a huge message, and escape what is not valid Unicode, as in some file names."""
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
    """Keep only the last row of each run. A copied file repeats the rows of its original."""
    index = table.select([*KEY, "run"]).append_column("row", pa.array(np.arange(table.num_rows)))
    kept = index.group_by([*KEY, "run"], use_threads=False).aggregate([("row", "max")])
    return table if kept.num_rows == table.num_rows else table.take(np.sort(kept["row_max"]))


def matrix(table: pa.Table, name: str) -> NDArray[Any]:
    """A list column of one cell's rows, as an array with a row for each run."""
    values: NDArray[Any] = table[name].combine_chunks().flatten().to_numpy()
    return values.reshape(table.num_rows, -1)
