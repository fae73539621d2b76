"""One figure: a chart template, which several figures may share, and its own data."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vl_convert

from optarena.errors import InputError
from optarena.report.charts import Spec
from optarena.results.files import write_file

if TYPE_CHECKING:
    import altair

FIGURE_FORMATS = ("pdf", "svg", "png")
_BY_PROBLEM = ("convergence", "trajectory")


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """A figure of the report. A notebook displays it."""

    section: str
    title: str
    template: Spec
    datasets: dict[str, list[dict[str, Any]]]
    params: dict[str, Any] = field(default_factory=dict)
    note: str = ""

    @property
    def name(self) -> str:
        """What its files are named after."""
        return (
            f"{self.section} {self.title}" if self.section in _BY_PROBLEM else self.title
        ).lower()

    @property
    def spec(self) -> Spec:
        """A Vega-Lite specification that stands alone, with a title and a legend."""
        params = [
            {**param, "value": self.params.get(param["name"], param["value"])}
            for param in self.template["params"]
        ]
        title = {"text": self.title, "subtitle": self.note} if self.note else self.title
        return {**self.template, "title": title, "params": params, "datasets": self.datasets}

    def chart(self) -> "altair.LayerChart":
        """The figure as an Altair chart, to restyle or combine."""
        import altair

        return altair.LayerChart.from_dict(self.spec)

    @cached_property
    def svg(self) -> str:
        """The figure as SVG text."""
        return vl_convert.vegalite_to_svg(self.spec)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .pdf, .svg or .png file."""
        path = Path(path)
        match path.suffix.lower():
            case ".pdf":
                content = vl_convert.svg_to_pdf(self.svg)
            case ".svg":
                content = self.svg.encode()
            case ".png":
                content = vl_convert.svg_to_png(self.svg, ppi=216)
            case _:
                raise InputError(f"cannot save a figure as {path}; use .pdf, .svg or .png")
        write_file(path, content)
        return path

    def __repr__(self) -> str:
        return f"<Figure {self.section}: {self.title}>"

    def _repr_svg_(self) -> str:
        return self.svg
