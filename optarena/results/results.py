"""The results of a suite."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from optarena.errors import InputError, suggestion
from optarena.results.cell import CellKey, CellResults, Place
from optarena.results.scoring import Scoring
from optarena.results.settings import place_of
from optarena.results.summary import (
    REACH_COLUMNS,
    SUCCESS_COLUMNS,
    contenders,
    rank_optimizers,
    summarize,
)
from optarena.store.columns import KEY, RUN_FIELDS


def _curve_rows(cell: CellResults) -> pd.DataFrame:
    counts = np.hstack([np.tile(cell.checkpoints, (len(cell), 1)), cell["hit_evaluations"]])
    values = np.hstack([cell["curve"], cell["hit_values"]])
    order = counts.argsort(axis=1, kind="stable")
    counts, values = np.take_along_axis(counts, order, 1), np.take_along_axis(values, order, 1)
    rows, columns = np.nonzero((np.diff(counts, axis=1, prepend=0) > 0) & ~np.isnan(values))
    return pd.DataFrame(
        {
            **dict(zip(KEY, cell.key, strict=True)),
            "run": cell["run"][rows],
            "evaluations": counts[rows, columns],
            "best_value": values[rows, columns],
            "regret": values[rows, columns] - cell["optimum_value"][rows],
        }
    )


def _split_by_cell(table: pa.Table) -> Iterator[tuple[CellKey, pa.Table]]:
    """The key of each cell that has rows, with those rows in run order."""
    index = table.select(KEY).append_column("row", pa.array(np.arange(table.num_rows)))
    groups = index.group_by(KEY, use_threads=False).aggregate([("row", "list")])
    keys = zip(*(groups[name].to_pylist() for name in KEY), strict=True)
    runs = table["run"].to_numpy()
    for key, members in zip(keys, groups["row_list"], strict=True):
        rows = members.values.to_numpy()
        rows = rows[runs[rows].argsort()]
        # The rows are taken as slices, because `take` would copy the whole table for each cell.
        spans = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        yield key, pa.concat_tables([table.slice(span[0], len(span)) for span in spans])


class Results:
    """Every run of a suite, with the manifest that says how it was made."""

    def __init__(self, table: pa.Table, manifest: dict[str, Any], folder: Path | None = None):
        self._table = table
        self.manifest = manifest
        self.folder = folder
        self._scorings: dict[Place, Scoring] = {}

    @property
    def name(self) -> str:
        """The suite's name."""
        return str(self.manifest["suite"]["name"])

    @property
    def partial(self) -> bool:
        """Whether runs that the suite asks for are missing."""
        return not self.manifest["complete"]

    @cached_property
    def cells(self) -> list[CellResults]:
        """The cells that have rows, in the suite's order."""
        suite, tables = self.manifest["suite"], dict(_split_by_cell(self._table))
        found = []
        on_problem: dict[Place, list[pa.Table]] = defaultdict(list)
        for i, j in suite["cells"]:
            entry, case = suite["optimizers"][i], suite["problems"][j]
            if (rows := tables.get((entry["label"], *place_of(case)))) is not None:
                found.append((entry, case, rows))
                on_problem[place_of(case)].append(rows)
        targets, cells = np.array(self.manifest["targets"]), []
        for entry, case, rows in found:
            if (place := place_of(case)) not in self._scorings:
                self._scorings[place] = Scoring(case, on_problem[place], targets)
            cells.append(CellResults(entry, case, rows, self._scorings[place]))
        return cells

    @cached_property
    def optimizers(self) -> list[str]:
        """The labels of the optimizers that have rows, in the suite's order."""
        return list(dict.fromkeys(cell.optimizer for cell in self.cells))

    @cached_property
    def problems(self) -> dict[Place, list[CellResults]]:
        """For each problem and dimension, in the suite's order, the cells that were not skipped."""
        found: dict[Place, list[CellResults]] = {
            place_of(case): [] for case in self.manifest["suite"]["problems"]
        }
        for cell in self.cells:
            if not cell.skipped:
                found[cell.place].append(cell)
        return {place: cells for place, cells in found.items() if cells}

    @cached_property
    def cells_that_ran(self) -> list[CellResults]:
        """The cells that were not skipped, problem by problem."""
        return [cell for cells in self.problems.values() for cell in cells]

    @cached_property
    def scorings(self) -> dict[Place, Scoring]:
        """How each of `problems` is scored."""
        return {place: cells[0].scoring for place, cells in self.problems.items()}

    def select(
        self,
        optimizers: Iterable[str] | None = None,
        problems: Iterable[str] | None = None,
        dimensions: Iterable[int] | None = None,
    ) -> "Results":
        """The runs with these labels and dimensions. An argument that is left out keeps all.

        Each problem keeps its scoring, so the best value found may be that of a run left out.
        """
        table = self._table
        for column, given in zip(KEY, (optimizers, problems, dimensions), strict=True):
            if given is None:
                continue
            wanted = [given] if isinstance(given, str | int) else list(given)
            present = pc.unique(self._table[column]).to_pylist()
            if unknown := [value for value in wanted if value not in present]:
                remedy = suggestion(str(unknown[0]), map(str, present))
                raise InputError(f"these results have no {column} {unknown[0]!r}; {remedy}")
            table = table.filter(pc.is_in(table[column], pa.array(wanted, table[column].type)))
        selected = Results(table, self.manifest)
        selected._scorings = {cell.place: cell.scoring for cell in self.cells}
        return selected

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run."""
        tables = [cell.rows.select(RUN_FIELDS.names) for cell in self.cells]
        table = pa.concat_tables(tables) if tables else RUN_FIELDS.empty_table()
        frame: pd.DataFrame = table.drop_columns("success").to_pandas()
        success = table["success"].to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        defined = success if table["success"].null_count else success.astype(bool)
        frame.insert(RUN_FIELDS.names.index("success"), "success", defined)
        return frame.astype({"evaluations_to_success": float})

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Best-so-far values at each checkpoint and each first hit of a target.

        A run that ends early keeps its last value up to the budget, so a median over runs is fair.
        """
        columns = [*KEY, "run", "evaluations", "best_value", "regret"]
        frames = [_curve_rows(cell) for cell in self.cells] or [pd.DataFrame(columns=columns)]
        return pd.concat(frames, ignore_index=True)

    @property
    def failures(self) -> int:
        """How many runs ended in `error` or `timeout`."""
        return sum(int(cell.failed.sum()) for cell in self.cells)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summarize(self.cells)

    def summary(self) -> pd.DataFrame:
        """A row for each optimizer, problem and dimension, with Wilson 95% intervals."""
        return self._summary.copy()

    def ranking(self) -> pd.DataFrame:
        """The optimizers by mean rank, over the problems that all of them ran."""
        return rank_optimizers(self._summary)

    @property
    def unranked(self) -> list[str]:
        """The optimizers that `ranking` leaves out, as they ran under half as many problems."""
        labels = [cell.optimizer for cell in self.cells_that_ran]
        narrow = set(labels) - contenders(labels)
        return [label for label in self.optimizers if label in narrow]

    def __repr__(self) -> str:
        size = f"{self._table.num_rows:,} runs in {len(self.cells)} cells"
        return f"<Results {self.name!r}: {size}{', partial' if self.partial else ''}>"

    def _repr_html_(self) -> str:
        shares = [*SUCCESS_COLUMNS[:3], *REACH_COLUMNS[:3]]
        formats: dict[Any, Any] = dict.fromkeys(shares, "{:.1%}".format)
        shown = [*KEY, "rank", *SUCCESS_COLUMNS, *REACH_COLUMNS]
        shown += ["median_regret", "median_value", "errors", "timeouts", "diverged", "skipped"]
        cells = self._summary[shown].dropna(axis="columns", how="all")
        cells = cells.loc[:, (cells != 0).any() | cells.columns.isin(formats)]
        if "median_value" in cells:
            pairs = zip(self.cells, cells["median_value"], strict=True)
            cells["median_value"] = ["" if c.skipped else c.scoring.text(v) for c, v in pairs]
        tables = (
            frame.to_html(
                index=False,
                formatters=formats,
                float_format="{:.4g}".format,
                na_rep="",
                max_rows=60,
            )
            for frame in (self.ranking().dropna(axis="columns", how="all"), cells)
            if len(frame)
        )
        return f"<p><b>{escape(repr(self)[1:-1])}</b></p>{''.join(tables)}"
