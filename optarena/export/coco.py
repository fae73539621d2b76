"""COCO's `bbob-new2` data format, which cocopp reads."""

import json
import os
from pathlib import Path

from optarena.errors import InputError
from optarena.export.records import Function, improvements, lay_out
from optarena.results import CellResults, Results
from optarena.results.files import writing_to

_RUN_HEADER = "% evaluations | constraint evaluations | best regret | value | best value\n"


def _write_data(function: Function, cell: CellResults) -> str:
    """Write one dimension's .dat and .tdat. Returns its three lines of the index file."""
    label, problem, dimension = cell.key
    name = f"data_f{function.number}/bbobexp_f{function.number}_DIM{dimension}"
    lines, ends = list[str](), list[str]()
    optima = cell["optimum_value"].tolist()
    for rows, instance, optimum in zip(improvements(cell), cell["instance"], optima, strict=True):
        lines.append(_RUN_HEADER)
        for count, regret in rows:
            value = repr(regret if cell.failed_or_skipped[len(ends)] else regret + optimum)
            lines.append(f"{count} 0 {regret!r} {value} {value}\n")
        ends.append(f"{instance}:{rows[-1][0]}|{rows[-1][1]:.1e}")
    for suffix in ("dat", "tdat"):
        (function.folder / f"{name}.{suffix}").write_text("".join(lines), "ascii")
    # cocopp takes any header with this word for a bi-objective one.
    algorithm = function.folder.name.replace("indicator", "Indicator")
    return (
        f"suite = 'bbob', funcId = {function.number}, DIM = {dimension}, Precision = 1.000e-08, "
        f"algId = '{algorithm}', coco_version = '2.6', logger = 'bbob', data_format = 'bbob-new2'\n"
        f"% {json.dumps(label)} on {json.dumps(problem)}, exported by optarena\n"
        f"{name}.dat, {', '.join(ends)}\n"
    )


def write_coco(results: Results, out: str | os.PathLike[str]) -> Path:
    """Write a folder in `out` for each optimizer, with the problems whose optimum is known."""
    cells = [cell for cell in results.cells if cell.scoring.optimum_known and not cell.skipped]
    if not cells:
        raise InputError("COCO's format needs runs with a known optimum; use ioh or csv")
    with writing_to(folder := Path(out)):
        for function in lay_out(cells, folder):
            index = "".join(_write_data(function, cell) for cell in function.cells)
            (function.folder / f"bbobexp_f{function.number}.info").write_text(index, "ascii")
    return folder
