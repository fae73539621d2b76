"""One of the results' tables as a CSV file."""

import json
import os
from pathlib import Path

from optarena.errors import InputError, suggestion
from optarena.results import Results, files

TABLES = ("runs", "summary", "curves")


def write_csv(results: Results, out: str | os.PathLike[str], table: str = "runs") -> Path:
    """Write one of `TABLES` to a new file, or into an existing folder. Points become JSON lists."""
    if table not in TABLES:
        raise InputError(f"table is {table!r}; {suggestion(table, TABLES)}")
    path = Path(out, f"{table}.csv") if Path(out).is_dir() else Path(out)
    if path.is_file() and path.stat().st_size:
        raise InputError(f"{path} exists; remove it, or choose another name")
    frame = results.summary() if table == "summary" else getattr(results, table)
    points = frame.columns.intersection(["x0", "best_x"])
    lists = {name: [json.dumps(point.tolist()) for point in frame[name]] for name in points}
    files.write_csv(frame.assign(**lists), path)
    return path
