"""`Report`: the verdict, figures and tables of some results, each worked out once."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd

from optarena import analysis
from optarena.errors import InputError, suggestion
from optarena.report import figure_builders, table_builders
from optarena.report.charts import MOST_OPTIMIZERS, Charts
from optarena.report.conclusion import Conclusion, conclude
from optarena.report.figure import FIGURE_FORMATS, Figure
from optarena.report.page import render_page
from optarena.report.table import TABLE_FORMATS, Table
from optarena.results import Folder, Results
from optarena.results.files import file_stems, write_file


def check_formats(formats: str | Iterable[str], known: Collection[str]) -> list[str]:
    """Formats, given as a list or as `pdf,svg` or `all`, each checked to be known."""
    words = formats.split(",") if isinstance(formats, str) else formats
    names = [name for word in words if (name := word.strip().lstrip(".").lower())]
    if unknown := [name for name in names if name not in (*known, "all")]:
        remedy = suggestion(unknown[0], [*known, "all"])
        raise InputError(f"{unknown[0]!r} is not a format here; {remedy}")
    return list(known) if "all" in names else names


def _save_all(
    items: Mapping[str, Figure | Table], folder: Folder, formats: list[str]
) -> list[Path]:
    return [items[name].save(Path(folder, f"{name}.{s}")) for name in items for s in formats]


class Report:
    """Everything on the page. With more than 40 optimizers, it shows those that rank best."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.ranks = analysis.mean_ranks(results)
        self.order = list(dict.fromkeys([*self.ranks["optimizer"], *results.optimizers]))
        self.shown = results
        if len(self.order) > MOST_OPTIMIZERS:
            del self.order[MOST_OPTIMIZERS:]
            self.shown = results.select(self.order)
        self.charts = Charts(self.shown.optimizers, self.order)

    @cached_property
    def wins(self) -> pd.DataFrame:
        """The win matrix of the optimizers shown."""
        return analysis.win_matrix(self.shown)

    @cached_property
    def verdict(self) -> Conclusion:
        """Who leads, and which differences are significant, in plain words."""
        return conclude(self.results, self.ranks, self.wins)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The figures, by the names of their files."""
        shown, charts = self.shown, self.charts
        made = [
            *figure_builders.convergence(shown, charts),
            *figure_builders.ecdfs(shown, charts),
            *figure_builders.profiles(shown, charts),
            *figure_builders.win_matrix(self.wins, self.order, charts),
            *figure_builders.critical_difference(self.ranks, charts),
            *figure_builders.trajectories(shown, charts),
        ]
        return dict(zip(file_stems(figure.name for figure in made), made, strict=True))

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The tables, by the names of their files."""
        made = [
            *table_builders.ranking(self.ranks, self.wins, self.order),
            *table_builders.by_problem(self.shown, self.order),
            *table_builders.wins(self.wins, self.order),
        ]
        return {table.name: table for table in made}

    def html(self) -> str:
        """The page, which needs no other file and no network."""
        return render_page(
            self.results, self.verdict, self.tables, self.figures, self.charts, self.order
        )

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a file that ends in .html, or to report.html in a folder."""
        path = Path(path)
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            path /= "report.html"
        write_file(path, self.html().encode(errors="replace"))
        return path

    def write_figures(self, folder: Folder, formats: str | Iterable[str] = "all") -> list[Path]:
        """Write each figure as PDF, SVG and PNG, or in the formats given."""
        return _save_all(self.figures, folder, check_formats(formats, FIGURE_FORMATS))

    def write_tables(self, folder: Folder, formats: str | Iterable[str] = "all") -> list[Path]:
        """Write each table as LaTeX (`tex`), Markdown (`md`) and CSV, or in the formats given."""
        return _save_all(self.tables, folder, check_formats(formats, TABLE_FORMATS))

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width:100%;height:80vh;border:0"'
        return f'<div><iframe {frame} srcdoc="{escape(self.html())}"></iframe></div>'


def write_report(results: Results, folder: Folder | None = None) -> Path:
    """Write report.html in a folder, by default the one that the results are in."""
    if not (folder := folder or results.folder):
        raise InputError("these results have no folder of their own; name one for the report")
    return Report(results).write(folder)
