"""IOHprofiler's format, which iohinspector and IOHanalyzer read."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from optarena.errors import InputError
from optarena.export.records import FIRST_OWN_ID, Function, improvements, lay_out
from optarena.results import CellResults, Results
from optarena.results.files import writing_to

_FORMAT_VERSION = "0.3.22"
_INSTANCE_IDS = 2**16


def _write_scenario(function: Function, cell: CellResults) -> dict[str, Any]:
    """Write one dimension's .dat. Returns its part of the index file."""
    path = f"data_f{function.number}/IOHprofiler_f{function.number}_DIM{cell.key[2]}.dat"
    lines, runs = [], []
    instances = (cell["instance"] % _INSTANCE_IDS).tolist()
    for rows, instance, answer in zip(improvements(cell), instances, cell["best_x"], strict=True):
        lines += ["evaluations raw_y\n", *(f"{count} {score!r}\n" for count, score in rows)]
        found_at, best = min(rows, key=lambda row: row[1])
        point = answer.tolist() if np.isfinite(answer).all() else []
        best_run = {"evals": found_at, "y": best, "x": point}
        runs.append({"instance": instance, "evals": rows[-1][0], "best": best_run})
    (function.folder / path).write_text("".join(lines), "ascii")
    return {"dimension": cell.key[2], "path": path, "runs": runs}


def write_ioh(results: Results, out: str | os.PathLike[str]) -> Path:
    """Write a folder for each optimizer. `raw_y` is the regret, or the value if that is unknown."""
    if not (cells := [cell for cell in results.cells if not cell.skipped]):
        raise InputError("these results have no runs to export; run the suite first")
    with writing_to(folder := Path(out)):
        for function in lay_out(cells, folder):
            label, problem, _ = function.cells[0].key
            # There are no `experiment_attributes`, since iohinspector evaluates them as Python.
            index = {
                "version": _FORMAT_VERSION,
                "suite": "BBOB" if function.number < FIRST_OWN_ID else "optarena",
                "function_id": function.number,
                "function_name": problem,
                "maximization": False,
                "algorithm": {"name": label, "info": "exported by optarena"},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [_write_scenario(function, cell) for cell in function.cells],
            }
            file = function.folder / f"IOHprofiler_f{function.number}.json"
            file.write_text(json.dumps(index, allow_nan=False), "ascii")
    return folder
