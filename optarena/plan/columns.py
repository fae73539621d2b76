"""The columns of a run's row. The harness's records and the stored table both follow this list.

It needs no pyarrow, which workers do not load.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optarena.plan.checkpoints import TARGETS, checkpoints
from optarena.plan.model import Case


class Column(NamedTuple):
    """One column of the table of runs."""

    stored_as: str
    """The Arrow name of the type of its values, or of its lists' items."""
    blank: Any
    """What a run that left no record holds. Its type is the column's type in memory."""
    list_of: Literal["", "coordinates", "checkpoints", "targets", "any length"] = ""
    since: int = 1
    """The format that added it. The rows of an earlier format are read with `blank`."""


RUN_COLUMNS = {
    "instance": Column("int64", 0),
    "run": Column("int64", 0),
    "status": Column("string", ""),
    "message": Column("large_string", ""),
    "evaluations": Column("int64", 0),
    "seconds": Column("float64", 0.0),
    "x0": Column("float64", np.nan, "coordinates"),
    "best_x": Column("float64", np.nan, "coordinates"),
    "best_value": Column("float64", np.nan),
    "score_error": Column("float64", 0.0, since=2),
    "regret": Column("float64", np.nan),
    "success": Column("bool", np.nan),  # In memory it is 1, 0 or NaN.
    "evaluations_to_success": Column("int64", -1),
    "aocc": Column("float64", np.nan),
    "optimum_value": Column("float64", np.nan),
    "start_value": Column("float64", np.nan),
    "used_gradient": Column("bool", False),
    "restarts": Column("int64", 0),
}
"""The columns that `Results.runs` shows, after the optimizer, problem and dimension."""
COLUMNS = RUN_COLUMNS | {
    "curve": Column("float64", np.nan, "checkpoints"),
    "hit_evaluations": Column("int64", 0, "targets"),
    "hit_values": Column("float64", np.nan, "targets"),
    "path": Column("float64", None, "any length"),
}


def blank_columns(case: Case, count: int) -> dict[str, NDArray[Any]]:
    """Every column for `count` runs that left no record, as (count,) or (count, length)."""
    shapes = {
        "coordinates": (count, case.dimension),
        "checkpoints": (count, len(checkpoints(case.budget, case.dimension))),
        "targets": (count, len(TARGETS)),
    }
    return {
        name: np.full(
            shapes.get(column.list_of, count),
            column.blank,
            object if isinstance(column.blank, str) else None,
        )
        for name, column in COLUMNS.items()
    }
