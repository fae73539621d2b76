"""One table, and its LaTeX and Markdown."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from optarena.errors import InputError
from optarena.results.files import write_csv, write_file

TABLE_FORMATS = ("tex", "md", "csv")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # A row that opens with one of these would be read as an argument of the `\\` before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"∞": r"$\infty$", "µ": r"$\mu$", "\N{EN DASH}": "--"}
)


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", " ".join(text.split()))


class Item(NamedTuple):
    """What a table shows in one row and column. `shade` runs from 0 to 1."""

    text: str
    detail: str = ""
    best: bool = False
    shade: float = 0.0


@dataclass(frozen=True, eq=False)
class Table:
    """A table of the report. `frame` holds its numbers unrounded, and is what the CSV has."""

    name: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[Item]]
    frame: pd.DataFrame

    def latex(self) -> str:
        """A `tabular` that needs the booktabs package, with the caption as a comment."""

        def cell(item: Item) -> str:
            text = rf"\textbf{{{_latex(item.text)}}}" if item.best else _latex(item.text)
            return rf"{text} {{\scriptsize({_latex(item.detail)})}}" if item.detail else text

        head, *body = (" & ".join(map(cell, row)) + r" \\" for row in self._all_rows)
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        lines = [f"% {self.title}. {self.caption}", begin, r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def markdown(self) -> str:
        """The caption and a pipe table."""

        def cell(item: Item) -> str:
            text = f"**{_markdown(item.text)}**" if item.best else _markdown(item.text)
            return f"{text} ({_markdown(item.detail)})" if item.detail else text

        head, *body = (f"| {' | '.join(map(cell, row))} |" for row in self._all_rows)
        rule = "|---" + "|---:" * (len(self.header) - 1) + "|"
        return "\n".join([f"**{self.title}.** {self.caption}", "", head, rule, *body, ""])

    @property
    def _all_rows(self) -> list[list[Item]]:
        return [[Item(text) for text in self.header], *self.rows]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .tex, .md or .csv file."""
        path = Path(path)
        if (suffix := path.suffix.lower()[1:]) not in TABLE_FORMATS:
            raise InputError(f"cannot save a table as {path}; use .tex, .md or .csv")
        if suffix == "csv":
            write_csv(self.frame, path)
        else:
            write_file(path, (self.latex() if suffix == "tex" else self.markdown()).encode())
        return path

    def __repr__(self) -> str:
        return f"<Table {self.title}>"

    def _repr_markdown_(self) -> str:
        return self.markdown()
